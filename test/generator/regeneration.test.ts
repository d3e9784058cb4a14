import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crd, object, project } from './setup/inputs.js';

const folder = 'generated/controllers/thing';
const withDependents = (dependents: object, rest: object = {}) => ({
  'operator.yaml': { controllers: { Thing: { dependents, ...rest } } },
});

test('edits survive a new field, version and dependent, and a second run changes nothing', async () => {
  const made = project({ 'crds/a.json': crd('Thing'), ...withDependents({ a: { kind: 'ConfigMap' } }) });
  await made.generate();
  const own = made.list('generated').filter((path) => !path.includes('.gen.'));
  for (const path of made.list('generated'))
    expect(made.read(path).split('\n')[0]).toContain(own.includes(path) ? 'This file is yours' : 'Do not edit');
  for (const path of own) made.write({ [path]: `${made.read(path)}\n` });
  const edited = made.snapshot();

  const grown = crd('Thing', object({ spec: object({ size: { type: 'integer' }, added: { type: 'string' } }) }));
  grown.spec.versions = [
    { ...grown.spec.versions[0]!, storage: false },
    { ...grown.spec.versions[0]!, name: 'v2' },
  ];
  made.write({ 'crds/a.json': grown, ...withDependents({ a: { kind: 'ConfigMap' }, b: { kind: 'Secret' } }) });
  await expect(made.generate({ check: true })).rejects.toThrow(/Out of date[^]*v2\/thing.gen.ts/);
  expect(await made.generate()).toMatch(new RegExp(`Edit next:\\n  ${folder}/dependents/b.ts: describe the Secret$`));
  const after = made.snapshot();
  for (const path of own) expect(after[path]).toBe(edited[path]);
  expect(made.read(`${folder}/model.gen.ts`)).toContain('/v2/thing.gen.js');
  expect(made.compile()).toEqual([]);
  expect(await made.generate()).toBe('generated/ is up to date.');
  expect(await made.generate({ check: true })).toBe('generated/ is up to date.');
  expect(made.snapshot()).toEqual(after);
});

test("stale generated files go, and orphaned stubs and other tools' files stay", async () => {
  const made = project({
    'crds/a.json': crd('Thing'),
    'crds/b.json': crd('Other', undefined, 'other.io'),
    ...withDependents({ a: { kind: 'ConfigMap' } }),
  });
  await made.generate();
  made.write({ ...withDependents({}), 'generated/proto.gen.ts': '// protoc' });
  rmSync(join(made.root, 'crds/b.json'));
  expect(await made.generate()).toMatch(
    /Removed:[^]*other\/model.gen.ts[^]*No longer used[^]*other\/reconciler.ts[^]*dependents\/a.ts/,
  );
  expect(
    made
      .list('generated')
      .filter((path) => /other|proto|dependents/.test(path))
      .sort(),
  ).toEqual([
    'generated/controllers/other/reconciler.test.ts',
    'generated/controllers/other/reconciler.ts',
    `${folder}/dependents/a.ts`,
    'generated/proto.gen.ts',
  ]);
});

test('a stub that no longer fits is reported with the fix', async () => {
  const made = project({
    'crds/a.json': crd('Thing'),
    ...withDependents({ a: { kind: 'ConfigMap' }, b: { external: true } }),
  });
  await made.generate();
  made.write({
    ...withDependents({ a: { kind: 'ConfigMap', many: true }, b: { external: true, many: true } }),
    [`${folder}/reconciler.ts`]: made.read(`${folder}/reconciler.ts`).replace('class ThingReconciler', 'class Mine'),
  });
  expect(await made.generate()).toMatch(
    /Rename Mine to ThingReconciler[^]*a.ts: .*Extend BulkDependent, and return a Map[^]*b.ts: .*Return a Map by key/,
  );
  await expect(made.generate({ check: true })).rejects.toThrow('These no longer fit');
});

test('the README lists the stubs and draws the workflow', async () => {
  const made = project({
    'crds/a.json': crd('Thing'),
    ...withDependents({ end: { kind: 'ConfigMap' }, b: { kind: 'Secret', dependsOn: 'end' } }),
  });
  await made.generate();
  expect(made.read('generated/README.gen.md')).toMatch(
    /dependents\/end.ts[^]*```mermaid[^]*n0 -- owns --> n1\["end: ConfigMap"\][^]*n1 == before ==> n2/,
  );
});
