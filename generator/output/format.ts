import * as babel from 'prettier/plugins/babel';
import * as estree from 'prettier/plugins/estree';
import { format } from 'prettier/standalone';

/** The width of generated code. */
export const printWidth = 120;

/** Formats TypeScript. */
export function formatCode(text: string): Promise<string> {
  return format(text, { parser: 'babel-ts', plugins: [babel, estree as object], printWidth, singleQuote: true });
}
