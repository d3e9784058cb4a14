// Generates a folder of real CRDs, and compiles it with real objects as literals. Usage: npm run test:corpus -- CRDS EXAMPLES
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { check as isFormatted } from 'prettier';
import { resourcePath } from '../../generator/code/resource-module.js';
import { propertyOf, type Schema } from '../../generator/input/crd.js';
import { kindOf } from '../../generator/project/kind-table.js';
import { loadProject } from '../../generator/project/load.js';
import { literal } from '../../generator/text/source-text.js';
import { readManifests } from '../../testkit/cluster/manifests.js';
import { TestProject } from '../generator/setup/project.js';
import { onExit } from '../setup/on-finished.js';

const [crds, examples] = process.argv.slice(2).map((path) => resolve(path));
assert(crds && examples, 'Usage: npm run test:corpus -- CRDS EXAMPLES');
const project = new TestProject({}, onExit);
await project.generate({ crds });
const model = loadProject({ root: project.root, crds }).project;
const kinds = model.crds.flatMap((crd) => crd.versions.map((version) => kindOf(crd, version)));
let count = 0;
for (const object of readManifests(examples)) {
  const kind = kinds.find((each) => each.apiVersion === object.apiVersion && each.kind === object.kind);
  if (!kind) continue;
  const spec = object.spec as Record<string, unknown>;
  const schema = propertyOf(kind.version!.schema, 'spec') as Schema;
  const key = Object.keys(spec).find((name) => propertyOf(schema, name)?.type)!;
  const declare = (name: string, value: object): string => `export const ${name}: ${kind.kind} = ${literal(value)};`;
  const lines = [
    `import type { ${kind.kind} } from './generated/${resourcePath(kind)}.js';`,
    declare('right', object),
    '// @ts-expect-error',
    declare('misspelt', { ...object, spec: { ...spec, [`${key}x`]: spec[key] } }),
    '// @ts-expect-error',
    declare('mistyped', { ...object, spec: { ...spec, [key]: typeof spec[key] === 'boolean' ? 'text' : true } }),
  ];
  project.write({ [`example${count++}.ts`]: lines.join('\n') });
}
assert(count > 0, `No object in ${examples} is of these CRDs`);
assert.deepEqual(project.compile(), []);

const modules = project.list('generated/resources');
const code = modules.map((path) => project.read(path)).join('');
const lines = code.split('\n').length;
assert(lines < 45_000, `The types have ${lines} lines`);
assert.deepEqual(code.match(/^export (interface|type) \w{61,}/gm), null);
assert.doesNotMatch(code.replace(/\/\*\*[^]*?\*\/|'.*?'/g, ''), /\bany\b(?!\??:)/);
for (const filepath of modules)
  assert(
    await isFormatted(project.read(filepath), { filepath, printWidth: 120, singleQuote: true }),
    `${filepath} is not formatted`,
  );
console.log(
  `${model.crds.length} CRDs give ${lines} lines of types, which compile with ${model.controllers.length} reconcilers.`,
);
console.log(`${count} objects compile, and fail to with a misspelt or a mistyped field.`);
