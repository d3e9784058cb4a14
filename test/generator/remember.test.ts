import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { crd, project } from './setup/inputs.js';
import type { TestProject } from './setup/project.js';

const upToDate = 'generated/ is up to date.';

describe("a controller's name", () => {
  const zeta = { 'crds/z.json': crd('Thing', undefined, 'zeta.io') };
  const alpha = { 'crds/a.json': crd('Thing', undefined, 'alpha.io') };
  const remove = (made: TestProject, pattern: RegExp): void => {
    for (const path of made.list().filter((each) => pattern.test(each))) rmSync(join(made.root, path));
  };
  const controllers = (made: TestProject): string[] =>
    made
      .list('generated/controllers')
      .filter((path) => path.endsWith('model.gen.ts'))
      .map((path) => /Controller (\S+ reconciles \S+)\./.exec(made.read(path))![1]!);
  const both = ['AlphaThing reconciles Thing.alpha.io', 'Thing reconciles Thing.zeta.io'];
  const withBoth = async (): Promise<TestProject> => {
    const made = project(zeta);
    await made.generate();
    expect(made.list()).not.toContain('operator.yaml');
    made.write(alpha);
    expect(await made.generate()).toMatch(/Edited operator.yaml:[^]* Thing is the controller of Thing.zeta.io/);
    return made;
  };

  test('outlasts a second CRD of its kind, and the loss of generated/', async () => {
    const made = await withBoth();
    expect(controllers(made)).toEqual(both);
    expect(await made.generate()).toEqual(upToDate);
    remove(made, /^generated/);
    await made.generate();
    expect(controllers(made)).toEqual(both);
  });

  test('is told by the stubs when neither operator.yaml nor a model has it', async () => {
    const made = await withBoth();
    remove(made, /\.gen\.|operator.yaml/);
    await made.generate();
    expect(controllers(made)).toEqual(both);
  });

  test('outlasts the other CRD of its kind', async () => {
    const made = await withBoth();
    remove(made, /\.gen\.|operator.yaml|z.json|\/thing\//);
    await made.generate();
    expect(controllers(made)).toEqual([both[0]]);
    expect(made.read('operator.yaml')).toBe('controllers:\n  AlphaThing:\n    kind: Thing.alpha.io\n');
  });

  test('is asked for when nothing tells it', async () => {
    const made = project(zeta);
    await made.generate();
    remove(made, /\.gen\./);
    made.write(alpha);
    await expect(made.generate()).rejects.toThrow('put "Thing: { kind: Thing.zeta.io }" under controllers');
    made.write({ 'operator.yaml': 'controllers: { Thing: { kind: Thing.zeta.io } }' });
    await made.generate();
    expect(controllers(made)).toEqual(both);
  });

  test('replaces a key that names only the kind, whose settings and comments stay', async () => {
    const text = 'controllers:\n  # above\n  Thing.zeta.io:\n    state: secret # beside\n';
    const made = project({ ...zeta, ...alpha, 'operator.yaml': text });
    await made.generate();
    expect(made.read('operator.yaml')).toBe(
      'controllers:\n  # above\n  ZetaThing:\n    state: secret # beside\n    kind: Thing.zeta.io\n  AlphaThing:\n    kind: Thing.alpha.io\n',
    );
  });
});

describe('formerState', () => {
  const wide = crd('Map');
  wide.spec.scope = 'Cluster';
  const config = (entry: string) => ({ 'operator.yaml': `# top\ncontrollers:\n  ${entry} # beside\n` });
  const generated = async (entry: string): Promise<TestProject> => {
    const made = project({ 'crds/a.json': crd('Thing'), 'crds/external/b.json': wide, ...config(entry) });
    await made.generate();
    return made;
  };
  const owning = (dependent: string): string => `Thing: { dependents: { a-b: { ${dependent} } } }`;

  test.for([
    ['Thing: { state: secret }', 'every cluster has reconciled all its primaries'],
    ['Thing: {}', 'the primaries that had state are gone'],
  ] as const)('says for %s that it is needed until %s', async ([after, until]) => {
    const made = await generated('Thing: { state: configMap }');
    made.write(config(after));
    expect(await made.generate()).toContain(`Remove the key once ${until}`);
  });

  test.for([
    ['Thing: { state: configMap }', 'Thing: { state: secret }', 'configMap'],
    ['Thing: { state: secret }', 'Thing:', 'secret'],
    ['Thing: { state: secret }', owning('external: true'), 'secret'],
    [owning('external: true, retired: true'), 'Thing: true', 'configMap'],
    [owning('kind: Pod, onLost: report'), owning('kind: Pod'), 'configMap'],
    [owning('kind: ClusterRole'), 'Thing: {}', 'configMap'],
    [owning('kind: Map'), 'Thing: {}', 'configMap'],
    [owning('kind: Secret, namespace: any'), 'Thing: {}', 'configMap'],
    ['Thing: { state: secret }', 'Other: { kind: Thing, formerly: Thing }', 'secret'],
    [
      'Thing: { state: secret, formerState: configMap }',
      'Thing: { state: configMap, formerState: configMap }',
      'secret',
    ],
  ] as const)('is added when %s becomes %s', async ([before, after, former]) => {
    const made = await generated(before);
    made.write(config(after));
    const untouched = made.snapshot();
    await expect(made.generate({ check: true })).rejects.toThrow(/Out of date.*\n {2}operator.yaml\n/);
    expect(made.snapshot()).toEqual(untouched);
    expect(await made.generate()).toMatch(new RegExp(`has "formerState: ${former}".* Remove the key once`));
    expect(made.read('operator.yaml')).toContain(`formerState: ${former}`);
    expect(made.read('operator.yaml')).toMatch(/^# top\n[^]*# beside/);
    const model = made.list('generated').find((path) => path.endsWith('model.gen.ts'))!;
    expect(made.read(model)).toContain(`formerState: '${former}'`);
    expect(await made.generate()).not.toMatch(/Wrote|Edited/);
  });

  test.for([
    ['Thing: {}', 'Thing: { state: secret }'],
    ['Thing: { state: configMap }', owning('external: true')],
    [owning('kind: Secret'), 'Thing: {}'],
    [owning('kind: ClusterRole, onDelete: retain'), 'Thing: {}'],
    ['Map: { dependents: { a: { kind: ClusterRole } } }', 'Map: {}'],
    ['Thing: { state: secret, formerState: configMap }', 'Thing: { state: secret }'],
    ['Thing: { formerState: secret }', 'Thing: { state: secret, formerState: secret }'],
  ] as const)('is left alone when %s becomes %s', async ([before, after]) => {
    const made = await generated(before);
    made.write(config(after));
    expect(await made.generate()).not.toContain('Edited');
    expect(made.read('operator.yaml')).toBe(config(after)['operator.yaml']);
  });

  test('is not overwritten while both kinds may hold state', async () => {
    const made = await generated('Thing: { state: secret, formerState: configMap }');
    made.write(config('Thing: { formerState: configMap }'));
    await expect(made.generate()).rejects.toThrow('may have state in both ConfigMaps and Secrets');
  });

  test('is left to the author where an alias would spread it', async () => {
    const made = await generated('Thing: { state: secret }');
    made.write(config('Thing: &shared { kind: Thing }\n  Other: *shared'));
    const untouched = made.snapshot();
    await expect(made.generate()).rejects.toThrow('put "formerState: secret" under controllers.Thing');
    expect(made.snapshot()).toEqual(untouched);
  });

  test('is found in the output of release 0.1.0', async () => {
    const made = project();
    cpSync('test/release/project', made.root, { recursive: true });
    made.write({ 'operator.yaml': '' });
    expect(await made.generate()).toMatch(/Ledger has "formerState: \w+"/);
  });
});
