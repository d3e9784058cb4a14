import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** The YAML and JSON files at a path: the file itself, or those below a folder in order. Hidden ones are left out. */
export function manifestFiles(path: string, visited: Set<string> = new Set()): string[] {
  if (!statSync(path).isDirectory()) return [path];
  if (visited.has(realpathSync(path))) return [];
  visited.add(realpathSync(path));
  return readdirSync(path)
    .filter((name) => !name.startsWith('.'))
    .sort()
    .map((name) => join(path, name))
    .filter((child) => /\.(ya?ml|json)$/i.test(child) || (existsSync(child) && statSync(child).isDirectory()))
    .flatMap((child) => manifestFiles(child, visited));
}
