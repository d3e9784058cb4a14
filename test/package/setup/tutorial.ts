import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { blocksOf } from '../../generator/setup/pages.js';
import { run, sh } from '../../setup/program.js';

const blocks = blocksOf('docs/tutorial.md');

/** The tutorial's last commands, which need a registry and a cluster. */
export const shipping: string = blocks.at(-1)!.text;

/** Packs this checkout into a folder, and returns the tarball's path. */
export async function pack(folder: string): Promise<string> {
  const printed = await run(['npm', 'pack', '--pack-destination', folder]);
  return join(folder, printed.trim().split('\n').at(-1)!);
}

/** Writes each file and runs each command of the tutorial, up to `shipping`. It can leave out the tests and the build. */
export async function followTutorial(cwd: string, tarball: string, { checks = true } = {}): Promise<void> {
  mkdirSync(cwd);
  for (const { language, path, text } of blocks.slice(0, -1)) {
    if (!checks && text.startsWith('npm test\n')) continue;
    if (language === 'sh') await sh(text.replace(/\/path\/to\/\S+/, tarball), { cwd });
    if (!path) continue;
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
}
