import { readFileSync, statSync } from 'node:fs';
import { messageOf } from '../../runtime/kube/errors.js';
import { UserError } from './problems.js';

/** Reads a UTF-8 file of at most `limit` megabytes. `file` is its name in messages. */
export function readText(path: string, file: string, limit: number): string {
  const refuse = (message: string): UserError => new UserError([{ file, message }]);
  let bytes: Buffer | undefined;
  try {
    if (statSync(path).size <= limit * 2 ** 20) bytes = readFileSync(path);
  } catch (error) {
    throw refuse(`cannot be read: ${messageOf(error)}`);
  }
  if (!bytes) throw refuse(`is larger than the limit of ${limit} MB. Split it.`);
  try {
    // YAML ends a line at a lone CR too, which not every parser knows.
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r(?!\n)/g, '\n');
  } catch {
    throw refuse('is not UTF-8 text. Save it as UTF-8.');
  }
}

/** Points out a no-break space after a key or in indentation, as pasting from a web page leaves. It cannot be seen. */
export function hiddenSpaceAdvice(text: string): string | undefined {
  const index = text.split('\n').findIndex((line) => /^ *([\w-]+:)?\u00a0/.test(line));
  return index < 0 ? undefined : ` Line ${index + 1} has a no-break space: retype its spaces.`;
}
