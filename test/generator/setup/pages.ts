import { readFileSync } from 'node:fs';

/** A fenced block of a page. `path` is what its first line names. */
export interface Block {
  readonly language: string;
  readonly text: string;
  readonly path: string | undefined;
}

export function blocksOf(page: string): Block[] {
  return [...readFileSync(page, 'utf8').matchAll(/^```(\w+)\n([^]*?)^```/gm)].map(([, language, text]) => ({
    language: language!,
    text: text!,
    path: language === 'sh' ? undefined : /^(?:\/\/|#) ([\w/.-]+\.\w+)\n/.exec(text!)?.[1],
  }));
}
