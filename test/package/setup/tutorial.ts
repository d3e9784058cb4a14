import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { blocksOf } from '../../generator/setup/pages.js';

const blocks = blocksOf('docs/tutorial.md');

/** The tutorial's last commands, which need a registry and a cluster. */
export const shipping: string = blocks.at(-1)!.text;

/** Runs commands as in a user's shell, which holds nothing of the npm script that runs the tests. */
export async function sh(cwd: string, command: string, variables: object = {}): Promise<string> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)|^VITEST/i.test(name),
  );
  const env = { ...Object.fromEntries(inherited), KUBECONFIG: '/nonexistent', ...variables };
  mkdirSync(cwd, { recursive: true });
  const run = promisify(execFile)('sh', ['-ec', command], { cwd, env });
  return (await run.catch((error) => Promise.reject(new Error(`${error.message}${error.stdout}`)))).stdout;
}

/** Packs this checkout into a folder, and returns the tarball's path. */
export async function pack(folder: string): Promise<string> {
  const printed = await sh('.', `npm pack --pack-destination '${folder}'`);
  return join(folder, printed.trim().split('\n').at(-1)!);
}

/** Writes each file and runs each command of the tutorial, up to `shipping`. */
export async function followTutorial(cwd: string, tarball: string): Promise<void> {
  for (const { language, path, text } of blocks.slice(0, -1)) {
    if (language === 'sh') await sh(cwd, text.replace(/\/path\/to\/\S+/, tarball));
    if (!path) continue;
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
}
