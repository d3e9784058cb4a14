import ts from 'typescript';
import type { Export } from '../surface/surface.js';
import { docCommentOf, type DocComment } from './doc-comment.js';
import type { Entry, Member } from './entries.js';

const printer = ts.createPrinter({ removeComments: true });

function codeOf(node: ts.Node): string {
  return printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()).replace(/^(export )?(declare )?/, '');
}

function block(code: string): string {
  return `\`\`\`ts\n${code}\n\`\`\``;
}

function oneLine(text: string): string {
  return text.replace(/\s*\n\s*/g, ' ');
}

/** The heading of an entry, such as `class Reconciler`. The first word tells `index` from `Index` in links. */
export function headingOf({ declared: { name, statements } }: Entry): string {
  const [first] = statements as [ts.Statement];
  if (ts.isClassDeclaration(first)) return `class ${name}`;
  if (ts.isInterfaceDeclaration(first)) return `interface ${name}`;
  if (ts.isFunctionDeclaration(first)) return `function ${name}`;
  return ts.isTypeAliasDeclaration(first) ? `type ${name}` : `const ${name}`;
}

/** Whether a member gets a heading. A field with a short comment is only an item in a list. */
export function hasHeading({ node }: Member): boolean {
  const comment = docCommentOf(node);
  const isField = ts.isPropertySignature(node) || ts.isPropertyDeclaration(node) || ts.isGetAccessor(node);
  const isLong = comment?.text.includes('\n\n') || comment?.tags.some(({ name }) => name === 'example');
  return isField ? !!isLong : !ts.isIndexSignatureDeclaration(node);
}

function tagText({ name, text }: DocComment['tags'][number]): string {
  switch (name) {
    case 'param':
    case 'typeParam':
      return text.replace(/^(\w+)(?: -)?/, '**`$1`:**');
    case 'example':
      return `**Example**\n\n${text}`;
    case 'defaultValue':
      return `**Default:** ${text.replace(/\.?$/, '.')}`;
    case 'throws':
    case 'returns':
    case 'deprecated':
      return `**${name[0]!.toUpperCase()}${name.slice(1)}:** ${text}`;
    default:
      throw new Error(`The reference cannot show the tag @${name}`);
  }
}

function commentText(node: ts.Node): string {
  const { text = '', tags = [] } = docCommentOf(node) ?? {};
  return [text, ...tags.map(tagText)].join('\n\n');
}

function itemText({ node }: Member): string {
  const code = oneLine(codeOf(node)).replaceAll('readonly ', (word, at: number) => (at === 0 ? '' : word));
  const short = code.replace(/^get (\w+)\(\)/, '$1').replace(/;$/, '');
  // In an optional field, `| undefined` adds nothing for a reader.
  const signature = /^\w+\?/.test(short) ? short.replace(/ \| undefined$/, '') : short;
  return `- \`${signature}\`\n\n${commentText(node).replace(/^/gm, '  ')}`;
}

/** A declaration up to its members, which are shown one by one. */
function signatureOf({ declared, bases }: Entry, statement: ts.Statement): string {
  if (!ts.isInterfaceDeclaration(statement) && !ts.isClassDeclaration(statement)) return codeOf(statement);
  const keyword = /^(abstract class|class|interface)/.exec(codeOf(statement))![0];
  const parameters = statement.typeParameters ? `<${statement.typeParameters.map(codeOf).join(', ')}>` : '';
  const heritage = bases.length > 0 ? ` extends ${bases.map(codeOf).join(', ')}` : '';
  return oneLine(`${keyword} ${declared.name}${parameters}${heritage}`);
}

/** A member's signature, with a line for each parameter if it is long. Prettier formats only whole statements. */
function memberSignatureOf(node: ts.Declaration): string {
  const code = oneLine(codeOf(node)).replace(/;$/, '');
  if (code.length <= 110 || !ts.isFunctionLike(node) || node.parameters.length === 0) return code;
  const parameters = node.parameters.map((each) => oneLine(codeOf(each)));
  return code.replace(parameters.join(', '), () => `\n${parameters.map((each) => `  ${each},\n`).join('')}`);
}

/** One entry as Markdown. Other entries are still named as `{@link Name}`. */
export function entryText(entry: Entry, exported: Export | undefined): string {
  const { declared, members, mentions } = entry;
  const origin = exported
    ? `Import it from \`${exported.entry}\`${exported.isValue ? '' : ', as a type'}.`
    : 'It is not exported.';
  const links = mentions.map(({ name }) => `{@link ${name}}`).join(', ');
  const items = members.filter((member) => !hasHeading(member)).map(itemText);
  return [
    `## ${headingOf(entry)}`,
    ...declared.statements.map((statement) => block(signatureOf(entry, statement))),
    origin + (links && ` It uses ${links}.`),
    ...declared.statements.map(commentText),
    ...(items.length > 0 ? ['**Fields**', ...items] : []),
    ...members
      .filter(hasHeading)
      .flatMap(({ name, node }) => [`### ${declared.name}.${name}`, block(memberSignatureOf(node)), commentText(node)]),
  ].join('\n\n');
}
