import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { addCrd } from '../../cli/commands/add-crd.js';
import { addRelation } from '../../cli/commands/add-relation.js';
import { init } from '../../cli/commands/init.js';
import { cli, node, runToEnd } from '../setup/program.js';
import { crd, exampleCrds, object, project } from './setup/inputs.js';

beforeEach(() => void vi.spyOn(console, 'log').mockImplementation(() => undefined));
afterEach(() => void vi.restoreAllMocks());

async function crdsmith(cwd: string, ...args: string[]): Promise<{ code: number | null; text: string }> {
  const { code, stdout, stderr } = await runToEnd([node, cli, ...args], {
    cwd,
    env: { PATH: '', CONTAINER_TOOL: undefined },
  });
  return { code, text: stdout + stderr };
}

test('the command has help, a version and exit codes, and names a missing tool', async () => {
  const { root } = project();
  expect(await crdsmith(root, '--version')).toEqual({ code: 0, text: expect.stringMatching(/^\d+\.\d+\.\d+/) });
  expect(await crdsmith(root, '--help')).toEqual({ code: 0, text: expect.stringContaining('generate') });
  expect(await crdsmith(root, 'generat')).toEqual({ code: 1, text: expect.stringContaining('Did you mean generate?') });
  expect(await crdsmith(root, 'generate')).toEqual({ code: 1, text: expect.stringMatching(/^No CRD found[^\n]*\n$/) });
  expect(await crdsmith(root, 'build')).toEqual({
    code: 1,
    text: expect.stringContaining('Run `npm run generate` first'),
  });
  expect(await crdsmith(root, 'image', '--tag', 'a:1')).toEqual({
    code: 1,
    text: expect.stringContaining('docker is not on PATH'),
  });
  expect(await crdsmith(root, 'deploy', '--image', 'a b')).toEqual({
    code: 1,
    text: expect.stringContaining('is not an image name'),
  });
});

test('init keeps what is there, writes a starter that compiles, and changes nothing the second time', async () => {
  const made = project({
    'README.md': 'Mine',
    '.gitignore': '/dist',
    'package.json': { name: '@team/My_Operator', scripts: { start: 'mine', test: 'echo "Error: no test specified"' } },
  });
  await init(made);
  const { scripts, type } = JSON.parse(made.read('package.json'));
  expect(type).toBe('module');
  expect(scripts.start).toBe('mine');
  expect(scripts.prestart).toBeUndefined();
  expect(scripts.test).toBe('vitest run');
  expect(scripts.generate).toBe('crdsmith generate');
  expect(made.read('README.md')).toBe('Mine');
  expect(made.read('.gitignore')).toBe('/dist\nnode_modules/\n.crdsmith/\n');
  expect(made.read('operator.yaml')).toContain('name: my-operator');
  expect(made.compile()).toEqual([]);
  const before = made.snapshot();
  await init(made);
  expect(made.snapshot()).toEqual(before);
});

test('add keeps comments, fills in mappers that compile, and changes nothing on a fault', async () => {
  const text = { type: 'string' };
  const link = object({ name: text, namespace: text }, { required: ['name'] });
  const spec = object({
    one: text,
    'odd-name': link,
    list: { type: 'array', items: text },
    deep: {
      type: 'array',
      items: object({ links: { type: 'array', items: link }, maybe: { ...text, nullable: true } }),
    },
    count: { type: 'integer' },
  });
  const made = project({
    ...exampleCrds,
    'crds/a.json': crd('Thing', object({ spec })),
    'operator.yaml':
      '# top\r\ncontrollers:\r\n    # above\r\n    WebPage: # beside\r\n    Site: { dependents: { a: { kind: Pod, dependsOn: [] } } } # after\r\n',
  });
  const { root } = made;
  await addRelation({ root, section: 'dependents', controller: 'webpage', name: 'html', kind: 'ConfigMap' });
  await addRelation({
    root,
    section: 'references',
    controller: 'StreamJob',
    name: 'cluster',
    kind: 'StreamCluster',
    field: 'spec.clusterName',
  });
  await addRelation({
    root,
    section: 'referrers',
    controller: 'StreamCluster',
    name: 'jobs',
    kind: 'StreamJob',
    field: '.spec.clusterName',
  });
  for (const [i, field] of ['one', 'odd-name', 'list', 'deep[].links', 'deep.maybe'].entries()) {
    await addRelation({
      root,
      section: 'references',
      controller: 'Thing',
      name: `r${i}`,
      kind: 'Secret',
      field: `spec.${field}`,
    });
  }
  await addCrd({ root, kind: 'Policy' });
  expect(made.read('operator.yaml')).toMatch(
    /^# top\r\n[^]*# above[^]*# beside[^]*\r\n {12}html: \{ kind: ConfigMap \}[^]*dependsOn: \[\] .*# after[^]*r2: \{ kind: Secret, many: true \}[^]*Policy: \{\}/,
  );
  expect(made.read('crds/policies.yaml')).toContain('name: policies.demo.example.com');
  expect(made.read('generated/controllers/stream-job/mappers/cluster.ts')).toContain(
    '(primary) => ({ name: primary.spec.clusterName });',
  );
  expect(made.compile()).toEqual([]);

  const before = made.snapshot();
  const refused = (request: object) =>
    expect(addRelation({ root, section: 'references', controller: 'Thing', name: 'x', kind: 'Secret', ...request }))
      .rejects;
  await refused({ field: 'spec.onee' }).toThrow('Thing has no field spec.onee. Did you mean "one"?');
  await refused({ field: 'spec.count' }).toThrow('is not a name');
  await refused({ controller: 'Thng' }).toThrow('Did you mean "Thing"?');
  await refused({ name: 'r0' }).toThrow('already has "r0"');
  await refused({ section: 'dependents', dependsOn: 'nothing' }).toThrow('"nothing" is not a dependent');
  await expect(addCrd({ root, kind: 'Other', group: 'no_dots' })).rejects.toThrow('spec.group');
  expect(made.snapshot()).toEqual(before);
});

test('on first seeing a CRD, generate points out up to five likely references, whose commands work', async () => {
  const link = object({ name: { type: 'string' } });
  const fields = Object.fromEntries(
    ['secretRef', 'tlsSecretRef', 'configMapRef', 'webPageRef', 'aSecretRef', 'bSecretRef'].map((key) => [key, link]),
  );
  const made = project({
    ...exampleCrds,
    'crds/a.json': crd('Thing', object({ spec: object({ displayName: { type: 'string' }, ...fields }) })),
  });
  const commands = [...(await made.generate()).matchAll(/npx crdsmith (.*)/g)].map(([, command]) => command!);
  expect(commands).toHaveLength(6);
  expect(commands.slice(0, 2)).toEqual([
    'add reference StreamJob cluster --kind StreamCluster --field spec.clusterName',
    'add reference Thing secret --kind Secret --field spec.secretRef',
  ]);
  expect(made.list('generated').filter((path) => path.includes('mappers'))).toEqual([]);
  expect(await crdsmith(made.root, ...commands[4]!.split(' '))).toEqual({
    code: 0,
    text: expect.not.stringContaining('look like references'),
  });
});
