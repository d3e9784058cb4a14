import { expect, test } from 'vitest';
import { parseManifests } from '../../runtime/kube/yaml.js';
import { crd, object, project } from './setup/inputs.js';

const text = { type: 'string' };
const range = (length: number): number[] => [...Array(length).keys()];
const nested = (depth: number, wrap: (inner: object) => object, core: object = text): object =>
  range(depth).reduce(wrap, core);
const fields = (count: number, schema: (i: number) => object, prefix = 'p'): Record<string, object> =>
  Object.fromEntries(range(count).map((i) => [`${prefix}${i}`, schema(i)]));
const required = (properties: object): object => object(properties, { required: Object.keys(properties) });
const withSpec = (spec: object, kind = 'Thing') => crd(kind, object({ spec }));

test('the deepest and widest schemas give code that compiles, and manifests that say the same', async () => {
  const versioned = crd('Versioned');
  const [first] = versioned.spec.versions;
  versioned.spec.versions = range(100).map((i) => ({ ...first!, name: `v${i + 1}`, storage: i === 0 }));
  const deepDefault = { type: 'object', default: nested(180, (a) => ({ a })) };
  const crds = [
    withSpec(required({ a: nested(188, (x) => ({ type: 'object', additionalProperties: x, minProperties: 1 })) }), 'A'),
    withSpec(required({ a: nested(188, (items) => ({ type: 'array', items, nullable: true })) }), 'B'),
    withSpec(
      nested(94, (next) => required({ next })),
      'C',
    ),
    withSpec(
      nested(94, (x) => ({ oneOf: [x, text] })),
      'D',
    ),
    crd('E', object({ status: object({ a: deepDefault }) })),
    withSpec(object({ a: { ...text, enum: range(30_000).map((i) => `value${i}`) } }), 'F'),
    withSpec(object({ a: object(fields(1200, (i) => object({ [`q${i}`]: text }), 'p'.repeat(120))) }), 'G'),
    versioned,
  ];
  const made = project(Object.fromEntries(crds.map((each, i) => [`crds/${i}.json`, each])));
  await made.generate();
  expect(made.compile()).toEqual([]);
  expect(parseManifests(made.read('generated/deploy/crds.gen.yaml'), { maxDepth: 500 } as object)).toEqual(crds);
  expect(await made.generate({ check: true })).toContain('is up to date');
});

test('a sample stays small however much a schema requires', async () => {
  const items = required(fields(5000, () => ({ ...text, minLength: 100 })));
  const made = project({ 'crds/a.json': withSpec(required({ list: { type: 'array', minItems: 20, items } })) });
  await made.generate();
  expect(made.read('generated/controllers/thing/reconciler.test.ts').length).toBeLessThan(200_000);
});

test.for<[string, () => object, RegExp]>([
  [
    'a map of too many properties',
    () => withSpec(object(fields(200_001, () => ({})))),
    /a.json:1: has a map or list of more than 200000 entries/,
  ],
  [
    'a CRD that no server takes',
    () => withSpec(object(fields(300, () => object(fields(500, () => text))))),
    /a.json:1: CRD things.example.com: it is 3.6 MB as JSON, and no API server takes more than 3 MB/,
  ],
  [
    'a bundle of too many CRDs',
    () => ({ kind: 'List', items: range(2001).map((i) => crd(`Thing${i}`)) }),
    /2001 controllers, and the limit is 2000. Move .* to crds\/external/,
  ],
])('%s is refused', async ([, input, message]) => {
  const made = project({ 'crds/a.json': input() });
  await expect(made.generate()).rejects.toThrow(message);
  expect(made.list()).toEqual(['crds/a.json', 'package.json']);
});
