import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Writes a file unless it exists. Returns its path if it did. */
export function writeNew(root: string, path: string, text: string): string[] {
  if (existsSync(join(root, path))) return [];
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text, { flag: 'wx' });
  return [path];
}
