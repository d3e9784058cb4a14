import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { check as isFormatted } from 'prettier';
import { expect, test } from 'vitest';
import { literal } from '../../generator/text/source-text.js';
import { crd, object, project, typeAssertions } from './setup/inputs.js';
import type { TestProject } from './setup/project.js';

const text = { type: 'string' };
const exported = (source: string) =>
  [...source.matchAll(/^export (?:interface|type) (\w+)/gm)].map(([, name]) => name!);

async function unformatted(made: TestProject): Promise<string[]> {
  const paths = made
    .list('generated')
    .filter((path) => /\.(ts|md|yaml)$/.test(path) && !path.endsWith('crds.gen.yaml'));
  const results = await Promise.all(
    paths.map((filepath) => isFormatted(made.read(filepath), { filepath, printWidth: 120, singleQuote: true })),
  );
  return paths.filter((_, i) => !results[i]);
}

test('each awkward field gets its right type', async () => {
  const made = project({
    'crds/probes.yaml': readFileSync('test/generator/fixtures/probes.yaml'),
    'check.ts': `
      import type { Desired, Live, ObjectMeta } from 'crdsmith';
      import type { Probe, ProbeSpec, ProbeStatus } from './generated/resources/edge.example.com/v1/probe.gen.js';
      import type { Probe as Old } from './generated/resources/edge.example.com/v1alpha1/probe.gen.js';
      ${typeAssertions}
      type Spec = Required<ProbeSpec>;
      same<Spec['port'], number | string>();
      same<Spec['limits'], { [key: string]: number | string }>();
      same<Spec['anything'], unknown>();
      same<[Spec['open']['known'], Spec['open']['other']], [string | undefined, unknown]>();
      same<[Spec['template']['kind'], Spec['template']['metadata'], Spec['template']['x']], [string, ObjectMeta | undefined, unknown]>();
      same<Spec['note'], string | null>();
      same<ProbeSpec['retries'], number | undefined>();
      same<NonNullable<Live<Probe>['spec']>['retries'], number>();
      same<Spec['match'], '=' | '!=' | '' | 'replace' | 'Replace'>();
      same<Spec['code'], 301 | 302>();
      same<[Spec['at'], Spec['matrix']], [string, string[][]]>();
      same<keyof Spec['source'], 'git' | 'url'>();
      same<Required<Spec['properties']>, { default: boolean; enum: string }>();
      same<[Spec['a-b'], Spec['aB'], Spec["it's a \\"key\\".x"], Extract<Spec['constructor'], string>], [string, number, string, string]>();
      same<[Probe['data'], ProbeStatus['phase']], [{ [key: string]: string } | undefined, string | undefined]>();
      same<[Probe['apiVersion'], Old['apiVersion'], Old['spec']], ['edge.example.com/v1', 'edge.example.com/v1alpha1', unknown]>();
      same<Live<Old>['metadata']['uid'], string>();
      declare const live: Live<Probe>;
      export const copy: Desired<Probe> = { metadata: { labels: live.metadata.labels }, spec: live.spec };
      export const fresh: Desired<Probe> = { spec: { retries: 1 } };
      export const loose: Desired<Old> = { whatever: [1] };`,
  });
  await made.generate();
  expect(made.compile()).toEqual([]);
  expect(made.read('generated/resources/edge.example.com/v1alpha1/probe.gen.ts')).toContain('@deprecated');
  expect(await unformatted(made)).toEqual([]);
});

test('kinds with awkward names, and one kind in two groups, compile as primaries and as dependents', async () => {
  const kinds = [
    'Record',
    'Map',
    'Promise',
    'Service',
    'Context',
    'Object',
    'Kind',
    'Result',
    'Dependent',
    'Live',
    'Error',
    'my-thing',
    'HubContext',
  ];
  const dependents = Object.fromEntries(
    [...kinds.map((kind) => `${kind}.example.com`), 'Service.core', 'Service.other.io'].map((kind, i) => [
      `d${i}`,
      { kind, many: i % 2 === 0 },
    ]),
  );
  const made = project({
    'crds/all.json': {
      kind: 'List',
      items: [
        ...[...kinds, 'Hub'].map((kind) =>
          crd(kind, object({ meta: object({ a: text }), labels: { type: 'object', additionalProperties: text } })),
        ),
        crd('Service', undefined, 'other.io'),
      ],
    },
    'operator.yaml': {
      controllers: {
        Hub: {
          dependents,
          references: {
            class: { kind: 'Map' },
            'tls-secret': { kind: 'Secret' },
            constructor: { kind: 'Kind' },
            definition: { kind: 'Live' },
          },
        },
      },
    },
  });
  await made.generate();
  expect(made.compile()).toEqual([]);
  expect(made.list('generated/controllers').filter((path) => path.endsWith('/reconciler.ts'))).toHaveLength(
    kinds.length + 2,
  );
});

test('schema text never becomes code', async () => {
  const hostile =
    "*/ export const escaped = 1; /* `${x}` {{y}} \u2028 '\"\\ \n@ts-nocheck\n* item\n/// <reference path='x' />\n*";
  const field = {
    type: 'string',
    description: hostile,
    enum: [hostile, 'a\0b'],
    default: hostile,
    pattern: '^a*/b`$',
    'x-kubernetes-validations': [{ rule: hostile }],
  };
  const made = project({
    'crds/a.json': crd(
      'Thing',
      object(
        {
          spec: object(
            {
              [hostile]: field,
              'a.b c': object({ ['__proto__']: text, 0: text }),
              other: { ...field, default: undefined },
            },
            { required: ['other'] },
          ),
          status: object({ x: field }),
        },
        { description: hostile },
      ),
    ),
  });
  await made.generate();
  made.write({
    'check.ts': `import * as all from './generated/resources/example.com/v1/thing.gen.js';
      ${typeAssertions}
      same<keyof typeof all, 'Thing'>();
      export const spec: all.ThingSpec = ${literal({ [hostile]: hostile, other: 'a\0b' })};`,
  });
  expect(made.compile()).toEqual([]);
});

test('top names survive new fields, repeated shapes are shared, and no name is too long', async () => {
  const shape = object({ host: text, inner: object({ deep: object({ a: text }) }) });
  const long = 'aVeryLongFieldName'.repeat(5);
  const before = {
    aB: shape,
    zeta: { type: 'array', items: object({ b: text }) },
    [long]: object({ [long]: object({ c: text }) }),
  };
  const module = async (spec: object, root: object = {}) => {
    const made = project({
      'crds/a.json': crd('Thing', object({ ...root, spec: object(spec), status: object({ last: shape }) })),
    });
    await made.generate();
    expect(made.compile()).toEqual([]);
    return made.read('generated/resources/example.com/v1/thing.gen.ts');
  };
  const first = await module(before);
  const second = await module(
    { 'a-b': object({ x: text }), AB: object({ y: text }), alpha: shape, ...before },
    { specZeta: object({ z: text }) },
  );
  const fields = (source: string) =>
    [...source.matchAll(new RegExp(`^ {2}(?:aB|zeta|last|spec|status)\\?: (.*);`, 'gm'))].map(([, type]) => type);
  expect(fields(first)).toEqual(['ThingSpec', 'ThingStatus', 'ThingSpecAB', 'ThingSpecZeta[]', 'ThingStatusLast']);
  expect(fields(second)).toEqual(fields(first));
  expect(exported(second)).toEqual(expect.arrayContaining(exported(first)));
  expect(second.match(/host\?: string/g)).toHaveLength(1);
  expect(Math.max(...exported(second).map(({ length }) => length))).toBe(60);
});

test('random structural schemas compile, take the values that fit them, and refuse one that does not', async () => {
  interface Case {
    schema: object;
    value: unknown;
  }
  const key = fc.oneof(
    fc.constantFrom('items', 'default', 'a-b', 'aB', 'type', 'spec', '$ref', '1'),
    fc.string({ unit: 'binary-ascii', maxLength: 8 }).filter((x) => !(x in {})),
  );
  const word = fc.string({ unit: 'grapheme', maxLength: 30 });
  const { any } = fc.letrec<{ any: Case; bare: Case }>((tie) => ({
    bare: fc.oneof(
      { maxDepth: 4, depthSize: 'small' },
      word.map((value) => ({ schema: text, value })),
      fc.integer().map((value) => ({ schema: { type: 'integer', enum: [value, 7] }, value })),
      fc.boolean().map((value) => ({ schema: { type: 'boolean' }, value })),
      fc
        .array(word, { minLength: 1, maxLength: 8 })
        .map((values) => ({ schema: { ...text, enum: values }, value: values[0] })),
      fc.oneof(fc.nat(), word).map((value) => ({ schema: { 'x-kubernetes-int-or-string': true }, value })),
      fc.constant({ schema: { type: 'object' }, value: {} }),
      fc.constant({ schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }, value: { x: [1] } }),
      tie('any').map(({ schema, value }) => ({ schema: { type: 'array', items: schema }, value: [value] })),
      tie('any').map(({ schema, value }) => ({
        schema: { type: 'object', additionalProperties: schema },
        value: { k: value },
      })),
      {
        weight: 6,
        arbitrary: fc
          .tuple(
            fc.uniqueArray(fc.tuple(key, tie('any'), fc.nat(2)), {
              minLength: 1,
              maxLength: 4,
              selector: ([name]) => name,
            }),
            fc.boolean(),
          )
          .map(([fields, open]) => ({
            schema: object(Object.fromEntries(fields.map(([name, { schema }]) => [name, schema])), {
              required: fields.flatMap(([name, , mode]) => (mode === 0 ? name : [])),
              'x-kubernetes-preserve-unknown-fields': open,
            }),
            value: Object.fromEntries(
              fields.filter(([, , mode]) => mode < 2).map(([name, { value }]) => [name, value]),
            ),
          })),
      },
    ),
    any: fc.tuple(tie('bare'), fc.nat(7), word).map(([{ schema, value }, trait, description]) => ({
      schema: { ...schema, description, ...(trait < 2 && { nullable: true }), ...(trait === 2 && { default: value }) },
      value: trait === 0 ? null : value,
    })),
  }));
  const cases = fc.sample(any, { seed: 7, numRuns: 150 });
  const made = project({
    'crds/external/all.json': {
      kind: 'List',
      items: cases.map(({ schema }, i) => crd(`K${i}`, object({ spec: object({ it: schema }) }))),
    },
  });
  cases.forEach(({ value }, i) =>
    made.write({
      [`check${i}.ts`]: `import type { Desired } from 'crdsmith';
        import type { K${i} } from './generated/resources/example.com/v1/k${i}.gen.js';
        export const plain: K${i}['spec'] = ${literal({ it: value })};
        export const desired: Desired<K${i}> = ${literal({ spec: { it: value } })};
        // @ts-expect-error
        export const wrong: K${i}['spec'] = { it: ${typeof value === 'boolean' ? "'text'" : value === null ? '1n' : 'true'} };`,
    }),
  );
  await made.generate();
  expect(made.compile()).toEqual([]);
});
