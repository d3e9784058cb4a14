import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { safeLabel } from '../../runtime/kube/names.js';
import { UserError } from './problems.js';
import { readText } from './text-file.js';

/** The project's `package.json`, or nothing if it has none. */
export function readPackage(root: string): Record<string, unknown> | undefined {
  const path = join(root, 'package.json');
  if (!existsSync(path)) return undefined;
  const text = readText(path, 'package.json', 1);
  try {
    return JSON.parse(text) as Record<string, unknown>;
  } catch (error) {
    throw new UserError(`package.json is not valid JSON: ${(error as Error).message}`);
  }
}

/** An operator's name from its package's, or else from its folder's. */
export function defaultName(root: string): string {
  const { name } = readPackage(root) ?? {};
  const words = (typeof name === 'string' ? name.replace(/^@.*\//, '') : basename(root)).toLowerCase();
  return safeLabel(words.replace(/[^a-z0-9]+/g, '-').replace(/^[^a-z]+|-$/g, '') || 'operator', 50);
}
