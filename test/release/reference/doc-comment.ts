import ts from 'typescript';

/** A TSDoc comment. Its texts are Markdown. */
export interface DocComment {
  readonly text: string;
  readonly tags: readonly { readonly name: string; readonly text: string }[];
  /** Set by `@hidden`, on a type that only serves to build others and that no user has to understand. */
  readonly hidden: boolean;
}

/** The TSDoc comment right before a declaration, if it has one. */
export function docCommentOf(node: ts.Node): DocComment | undefined {
  const source = node.getSourceFile().text;
  const range = ts.getLeadingCommentRanges(source, node.pos)?.at(-1);
  if (!range || !source.startsWith('/**', range.pos)) return undefined;
  const body = source.slice(range.pos + 3, range.end - 2).replace(/^ *\* ?/gm, '');
  const [text = '', ...tags] = body
    .replace('@hidden', '')
    .trim()
    .split(/^@(?=\w+\s)/m);
  return {
    text: text.trim(),
    tags: tags.map((tag) => ({ name: /^\w+/.exec(tag)![0], text: tag.replace(/^\w+/, '').trim() })),
    hidden: body.includes('@hidden'),
  };
}
