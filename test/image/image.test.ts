// Builds images and runs them.
import { randomBytes } from 'node:crypto';
import { delimiter, dirname, join } from 'node:path';
import { ConfigMap, CustomResourceDefinition, Deployment } from 'crdsmith/kinds';
import { eventually, startCluster } from 'crdsmith/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { definition } from '../../generated/controllers.gen.js';
import { followTutorial, pack, shipping } from '../package/setup/tutorial.js';
import { cli, node, sh } from '../setup/program.js';
import { scratchFolder } from '../setup/scratch-folder.js';
import { confined, makeBase, podman, runInCluster, startRegistry, tool } from './setup/containers.js';

const folder = scratchFolder(afterAll);
const id = randomBytes(4).toString('hex');
const [base, image] = [`localhost/base-${id}`, `localhost/operator-${id}`];

const buildImage = (...args: string[]) => tool(node, cli, 'image', '--no-type-check', ...args);
const inspect = async (name: string) => JSON.parse(await podman('image', 'inspect', name))[0];

beforeAll(() => makeBase(base, join(folder, 'root')));
afterAll(async () => {
  await tool('buildah', 'rmi', '--force', image, base).catch(() => undefined);
});

test('the image is small, runs in-cluster under the generated RBAC until the samples converge, and exits 0 on SIGTERM', async ({
  onTestFinished,
}) => {
  await sh(`npm run -s image -- --no-type-check --tool buildah --base ${base} --tag ${image}`);
  const built = await inspect(image);
  expect(built.Config.User).toBe('65532:65532');
  expect(built.Size - (await inspect(base)).Size).toBeLessThan(3_000_000);
  expect(await podman(...confined, '--entrypoint', 'node', image, '-p', "fs.readdirSync('/app').join()")).toBe(
    'operator.mjs',
  );

  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  await tool(
    cluster.controlPlane!.binaries.kubectl!,
    '--kubeconfig',
    cluster.kubeconfig,
    'apply',
    '--server-side',
    '-k',
    'generated/deploy',
  );
  await eventually(() => cluster.apply('samples'));
  const pod = { namespace: 'example-operator-system', account: 'example-operator', image, args: ['--leader-elect'] };
  const { url, log, terminate } = await runInCluster(cluster, pod);

  await eventually(async () => {
    await cluster.markReady('default');
    const primaries = await Promise.all(
      definition.controllers.map(({ topology }) => cluster.client.list(topology.kind)),
    );
    expect(primaries.flat(), log()).toMatchObject(
      Array(6).fill({ status: { conditions: [{ type: 'Ready', status: 'True' }] } }),
    );
  }, 60_000);
  expect(await (await fetch(`${url}/readyz`)).text()).toBe('ok\n');
  expect(log()).not.toMatch(/"level":"(error|warn)"/);

  // A schema without `required` lets in an object that the example's code trips over.
  await cluster.client.patch(CustomResourceDefinition, { name: 'sites.demo.example.com' }, [
    { op: 'remove', path: '/spec/versions/0/schema/openAPIV3Schema/required' },
  ]);
  await eventually(() =>
    cluster.apply({ apiVersion: 'demo.example.com/v1', kind: 'Site', metadata: { name: 'bare' } }),
  );
  await eventually(() => expect(log()).toMatch(/generated\/controllers\/site\/dependents\/pages\.ts:\d+/));

  expect(await terminate()).toBe(0);
});

test('the tutorial ends in a pushed image that works as its Deployment runs it', async ({ onTestFinished }) => {
  const cwd = join(folder, 'tutorial');
  // The package's tests run the tutorial's own tests and its build.
  await followTutorial(cwd, await pack(folder), { checks: false });
  const [registry, cluster] = [await startRegistry(), await startCluster()];
  onTestFinished(() => cluster.stop());
  await sh(shipping.replaceAll('registry.example.com', registry).replace('--push', `--push --base ${base}`), {
    cwd,
    env: {
      CONTAINER_TOOL: 'podman',
      KUBECONFIG: cluster.kubeconfig,
      PATH: dirname(cluster.controlPlane!.binaries.kubectl!) + delimiter + process.env.PATH,
    },
  });

  const { metadata, spec } = (await cluster.client.list(Deployment))[0]!;
  const { serviceAccountName, containers } = spec!.template.spec!;
  const { image: pushed, args } = containers[0]!;
  await podman('rmi', pushed!);
  await podman('pull', pushed!);
  onTestFinished(async () => void (await podman('rmi', '--force', pushed!)));
  const pod = { namespace: metadata.namespace!, account: serviceAccountName!, image: pushed!, args: args! };
  const { log } = await runInCluster(cluster, pod);
  await eventually(() => cluster.apply(join(cwd, 'samples')));
  await eventually(async () =>
    expect((await cluster.client.get(ConfigMap, { name: 'world-card' }))?.data, log()).toEqual({
      text: 'Bonjour, world!',
    }),
  );
});

test('crane and podman push to a registry, crane reproducibly, and several platforms make an index', async () => {
  const registry = await startRegistry();
  await tool('buildah', 'push', '--disable-compression', base, `${registry}/base:amd64`);
  await tool(
    'crane',
    'mutate',
    `${registry}/base:amd64`,
    '--set-platform',
    'linux/arm64',
    '--tag',
    `${registry}/base:arm64`,
  );
  await tool(
    'crane',
    'index',
    'append',
    '-m',
    `${registry}/base:amd64`,
    '-m',
    `${registry}/base:arm64`,
    '--tag',
    `${registry}/base:all`,
  );
  const push = (tool: string, tag: string, ...rest: string[]) =>
    buildImage(
      '--tool',
      tool,
      '--base',
      `${registry}/base:all`,
      '--tag',
      `${registry}/operator:${tag}`,
      '--push',
      ...rest,
    );
  const architectures = (index: string) =>
    JSON.parse(index)
      .manifests.map((x: { platform: { architecture: string } }) => x.platform.architecture)
      .sort();

  expect(await push('crane', 'one')).toBe(await push('crane', 'two'));
  expect(await podman(...confined, '--pull=always', `${registry}/operator:one`, '--help')).toContain(
    'Usage: example-operator',
  );
  await push('podman', 'podman');
  expect(JSON.parse(await tool('crane', 'config', `${registry}/operator:podman`)).config.User).toBe('65532:65532');
  const both = ['--platform', 'linux/amd64,linux/arm64'];
  await push('crane', 'both', ...both);
  expect(architectures(await tool('crane', 'manifest', `${registry}/operator:both`))).toEqual(['amd64', 'arm64']);
  await buildImage('--tool', 'buildah', '--base', `${registry}/base:all`, '--tag', `${registry}/operator:buildah-both`);
  // This buildah pushes a manifest list only over TLS, so its list is read from local storage.
  await buildImage(
    '--tool',
    'buildah',
    '--base',
    `${registry}/base:all`,
    '--tag',
    `${registry}/operator:buildah-both`,
    ...both,
  );
  expect(architectures(await tool('buildah', 'manifest', 'inspect', `${registry}/operator:buildah-both`))).toEqual([
    'amd64',
    'arm64',
  ]);
  await podman('manifest', 'rm', `${registry}/operator:buildah-both`);
  await podman('rmi', '--force', `${registry}/operator:one`, `${registry}/operator:podman`);
});
