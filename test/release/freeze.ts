// Freezes the public declarations of a release. It reads the compiled package in the given folder, or in this one.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { breaksIn } from './compatibility/breaks.js';
import { entriesOf, flatten, readReleased, releasedFolder } from './compatibility/declarations.js';
import { Surface } from './surface/surface.js';

const next = flatten(new Surface(process.argv[2]));
mkdirSync(releasedFolder, { recursive: true });
const last = readReleased();

// Only the last release is kept. That covers the earlier ones as long as none of them was broken on the way.
const breaks = entriesOf(last).flatMap((entry) => breaksIn(entry, last, next));
if (breaks.length > 0) {
  console.error(['Nothing was frozen, because this version breaks the last release:', ...breaks].join('\n  '));
  process.exit(1);
}

for (const file of Object.keys(last)) rmSync(join(releasedFolder, file));
for (const [file, text] of Object.entries(next)) {
  const filepath = join(releasedFolder, file);
  const head = '// The last release, as `npm run api:freeze` wrote it. Do not edit.\n';
  writeFileSync(filepath, await format(head + text, { ...(await resolveConfig(filepath)), filepath }));
}
console.log(`Froze ${entriesOf(next).join(', ')} in ${releasedFolder}.`);
