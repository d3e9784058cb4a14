// Builds the example's image and runs it. No base can be pulled in CI, so one is made from this Node.
import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { eventually, startCluster } from 'crdsmith/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { definition } from '../../generated/controllers.gen.js';
import { loadKubeConfig } from '../../runtime/client/kubeconfig.js';
import { freePort } from '../../runtime/testing/free-ports.js';
import { requestToken } from '../../runtime/testing/service-account.js';

const folder = mkdtempSync(join(tmpdir(), 'crdsmith-test-'));
const id = randomBytes(4).toString('hex');
const [base, image] = [`localhost/base-${id}`, `localhost/operator-${id}`];
const podman = ['--runtime', 'runc', '--cgroup-manager', 'cgroupfs', '--events-backend', 'none'];
const confinement = [
  '--rm',
  '--pull=never',
  '--network=host',
  '--read-only',
  '--cap-drop=ALL',
  '--ulimit',
  'nofile=1024:1024',
  '--ulimit',
  'nproc=1024:1024',
];

const run = async (program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { maxBuffer: 2 ** 26 })).stdout.trim();
const buildImage = (...args: string[]) => run('npm', 'run', '-s', 'image', '--', '--no-type-check', ...args);
const inspect = async (name: string) => JSON.parse(await run('podman', ...podman, 'image', 'inspect', name))[0];

beforeAll(async () => {
  const node = realpathSync(process.execPath);
  cpSync(node, join(folder, 'root/usr/local/bin/node'));
  for (const [library] of (await run('ldd', node)).matchAll(/\/\S+/g))
    cpSync(library, join(folder, 'root', library), { dereference: true });
  const container = await run('buildah', 'from', 'scratch');
  await run('buildah', 'add', container, join(folder, 'root'), '/');
  await run('buildah', 'config', '--env', 'PATH=/usr/local/bin', container);
  await run('buildah', 'commit', '--rm', container, base);
});
afterAll(async () => {
  await run('buildah', 'rmi', '--force', image, base).catch(() => undefined);
  rmSync(folder, { recursive: true });
});

test('the image is small, runs in-cluster under the generated RBAC until the samples converge, and exits 0 on SIGTERM', async ({
  onTestFinished,
}) => {
  await buildImage('--tool', 'buildah', '--base', base, '--tag', image);
  const built = await inspect(image);
  expect(built.Config.User).toBe('65532:65532');
  expect(built.Size - (await inspect(base)).Size).toBeLessThan(3_000_000);
  expect(
    await run(
      'podman',
      ...podman,
      'run',
      ...confinement,
      '--entrypoint',
      'node',
      image,
      '-p',
      "fs.readdirSync('/app').join()",
    ),
  ).toBe('operator.mjs');

  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  await run(
    cluster.controlPlane!.binaries.kubectl!,
    '--kubeconfig',
    cluster.kubeconfig,
    'apply',
    '--server-side',
    '-k',
    'generated/deploy',
  );
  await eventually(() => cluster.apply('samples'));
  const namespace = 'example-operator-system';
  const { server, caFile } = loadKubeConfig(cluster).getCurrentCluster()!;
  const account = join(folder, 'account');
  mkdirSync(account);
  cpSync(caFile!, join(account, 'ca.crt'));
  chmodSync(join(account, 'ca.crt'), 0o644);
  writeFileSync(join(account, 'namespace'), namespace);
  writeFileSync(join(account, 'token'), await requestToken(cluster.transport, namespace, 'example-operator'));
  const address = `127.0.0.1:${await freePort()}`;
  const inCluster = [
    '-v',
    `${account}:/var/run/secrets/kubernetes.io/serviceaccount:ro`,
    '-e',
    'KUBERNETES_SERVICE_HOST=127.0.0.1',
    '-e',
    `KUBERNETES_SERVICE_PORT=${new URL(server).port}`,
  ];
  const flags = [
    '--leader-elect',
    `--metrics-bind-address=${address}`,
    `--health-probe-bind-address=${address}`,
    '--explain-port=0',
  ];
  const container = spawn('podman', [
    ...podman,
    'run',
    ...confinement,
    '--name',
    `operator-${id}`,
    ...inCluster,
    image,
    ...flags,
  ]);
  onTestFinished(() => run('podman', ...podman, 'rm', '--force', `operator-${id}`).then(() => undefined));
  let log = '';
  container.stderr.on('data', (chunk) => (log += chunk));

  await eventually(async () => {
    await cluster.markReady('default');
    const primaries = await Promise.all(
      definition.controllers.map(({ topology }) => cluster.client.list(topology.kind)),
    );
    expect(primaries.flat(), log).toMatchObject(
      Array(6).fill({ status: { conditions: [{ type: 'Ready', status: 'True' }] } }),
    );
  }, 60_000);
  expect(await (await fetch(`http://${address}/readyz`)).text()).toBe('ok\n');
  expect(log).not.toMatch(/"level":"(error|warn)"/);

  // A schema without `required` lets in an object that the example's code trips over.
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    plural: 'customresourcedefinitions',
    namespaced: false,
  };
  await cluster.client.patch(crd, { name: 'sites.demo.example.com' }, [
    { op: 'remove', path: '/spec/versions/0/schema/openAPIV3Schema/required' },
  ]);
  await eventually(() =>
    cluster.apply({ apiVersion: 'demo.example.com/v1', kind: 'Site', metadata: { name: 'bare' } }),
  );
  await eventually(() => expect(log).toMatch(/generated\/controllers\/site\/dependents\/pages\.ts:\d+/));

  await run('podman', ...podman, 'kill', '--signal', 'TERM', `operator-${id}`);
  expect(container.exitCode ?? (await once(container, 'exit'))[0]).toBe(0);
});

test('crane and podman push to a registry, crane reproducibly, and several platforms make an index', async ({
  onTestFinished,
}) => {
  const registry = `127.0.0.1:${await freePort()}`;
  const server = spawn('crane', ['registry', 'serve', '--address', registry], { stdio: 'ignore' });
  onTestFinished(() => void server.kill());
  await eventually(() => fetch(`http://${registry}/v2/`));
  writeFileSync(join(folder, 'registries.conf'), `[[registry]]\nlocation = "${registry}"\ninsecure = true\n`);
  Object.assign(process.env, {
    CONTAINERS_REGISTRIES_CONF: join(folder, 'registries.conf'),
    BUILDAH_ISOLATION: 'chroot',
  });
  await run('buildah', 'push', '--disable-compression', base, `${registry}/base:amd64`);
  await run(
    'crane',
    'mutate',
    `${registry}/base:amd64`,
    '--set-platform',
    'linux/arm64',
    '--tag',
    `${registry}/base:arm64`,
  );
  await run(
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
  expect(
    await run('podman', ...podman, 'run', ...confinement, '--pull=always', `${registry}/operator:one`, '--help'),
  ).toContain('Usage: example-operator');
  await push('podman', 'podman');
  expect(JSON.parse(await run('crane', 'config', `${registry}/operator:podman`)).config.User).toBe('65532:65532');
  const both = ['--platform', 'linux/amd64,linux/arm64'];
  await push('crane', 'both', ...both);
  expect(architectures(await run('crane', 'manifest', `${registry}/operator:both`))).toEqual(['amd64', 'arm64']);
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
  expect(architectures(await run('buildah', 'manifest', 'inspect', `${registry}/operator:buildah-both`))).toEqual([
    'amd64',
    'arm64',
  ]);
  await run('podman', ...podman, 'manifest', 'rm', `${registry}/operator:buildah-both`);
  await run('podman', ...podman, 'rmi', '--force', `${registry}/operator:one`, `${registry}/operator:podman`);
});
