import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { eventually, type TestCluster } from 'crdsmith/testing';
import { onTestFinished, vi } from 'vitest';
import { loadKubeConfig } from '../../../runtime/client/kubeconfig.js';
import { freePort } from '../../../testkit/cluster/free-ports.js';
import { requestToken } from '../../../testkit/cluster/service-account.js';
import { scratch } from '../../cluster/setup/bundle.js';

const engine = ['--runtime', 'runc', '--cgroup-manager', 'cgroupfs', '--events-backend', 'none'];
const limits = ['--ulimit=nofile=1024:1024', '--ulimit=nproc=1024:1024'];

/** The arguments of podman that run an image as strictly as the generated Deployment does. */
export const confined = ['run', '--rm', '--pull=never', '--network=host', '--read-only', '--cap-drop=ALL', ...limits];

export async function run(program: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 26 })).stdout.trim();
}

export function podman(...args: string[]): Promise<string> {
  return run('podman', ...engine, ...args);
}

/** No base image can be pulled in CI, so this makes one from the running Node. `root` is a folder to work in. */
export async function makeBase(name: string, root: string): Promise<void> {
  const node = realpathSync(process.execPath);
  cpSync(node, join(root, 'usr/local/bin/node'));
  for (const [library] of (await run('ldd', node)).matchAll(/\/\S+/g))
    cpSync(library, join(root, library), { dereference: true });
  const container = await run('buildah', 'from', 'scratch');
  await run('buildah', 'add', container, root, '/');
  await run('buildah', 'config', '--env', 'PATH=/usr/local/bin', container);
  await run('buildah', 'commit', '--rm', container, name);
}

/** Serves a registry that the tools trust until the test ends, and returns its address. */
export async function startRegistry(): Promise<string> {
  const registry = `127.0.0.1:${await freePort()}`;
  const server = spawn('crane', ['registry', 'serve', '--address', registry], { stdio: 'ignore' });
  onTestFinished(() => void server.kill());
  await eventually(() => fetch(`http://${registry}/v2/`));
  const config = join(scratch(onTestFinished), 'registries.conf');
  writeFileSync(config, `[[registry]]\nlocation = "${registry}"\ninsecure = true\n`);
  vi.stubEnv('CONTAINERS_REGISTRIES_CONF', config).stubEnv('BUILDAH_ISOLATION', 'chroot');
  onTestFinished(() => void vi.unstubAllEnvs());
  return registry;
}

/** A running container of an operator. */
export interface Container {
  /** Where it serves probes and metrics. */
  readonly url: string;
  log(): string;
  /** Sends SIGTERM, and resolves to the exit code. */
  terminate(): Promise<number>;
}

/** What a Deployment says of its Pods. */
export interface PodFacts {
  readonly namespace: string;
  readonly account: string;
  readonly image: string;
  readonly args: readonly string[];
}

/** Runs a container as a kubelet would, with its service account mounted, but listening on loopback only. */
export async function runInCluster(cluster: TestCluster, pod: PodFacts): Promise<Container> {
  const { server, caFile } = loadKubeConfig(cluster).getCurrentCluster()!;
  const mounted = join(scratch(onTestFinished), 'account');
  mkdirSync(mounted);
  cpSync(caFile!, join(mounted, 'ca.crt'));
  chmodSync(join(mounted, 'ca.crt'), 0o644);
  writeFileSync(join(mounted, 'namespace'), pod.namespace);
  writeFileSync(join(mounted, 'token'), await requestToken(cluster.transport, pod.namespace, pod.account));
  const address = `127.0.0.1:${await freePort()}`;
  const name = `operator-${randomBytes(4).toString('hex')}`;
  const child = spawn('podman', [
    ...engine,
    ...confined,
    `--name=${name}`,
    `--volume=${mounted}:/var/run/secrets/kubernetes.io/serviceaccount:ro`,
    '--env=KUBERNETES_SERVICE_HOST=127.0.0.1',
    `--env=KUBERNETES_SERVICE_PORT=${new URL(server).port}`,
    pod.image,
    ...pod.args,
    `--metrics-bind-address=${address}`,
    `--health-probe-bind-address=${address}`,
    '--explain-port=0',
  ]);
  const exited = once(child, 'exit');
  onTestFinished(async () => void (await podman('rm', '--force', name)));
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  return {
    url: `http://${address}`,
    log: () => log,
    terminate: () => podman('kill', '--signal', 'TERM', name).then(async () => (await exited)[0]),
  };
}
