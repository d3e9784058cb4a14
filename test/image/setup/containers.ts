import { randomBytes } from 'node:crypto';
import { chmodSync, cpSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, type TestCluster } from 'crdsmith/testing';
import { onTestFinished, vi } from 'vitest';
import { loadKubeConfig } from '../../../runtime/client/kubeconfig.js';
import { freePort } from '../../../testkit/cluster/free-ports.js';
import { requestToken } from '../../../testkit/cluster/service-account.js';
import { Program, run } from '../../setup/program.js';
import { scratchFolder } from '../../setup/scratch-folder.js';

const engine = ['--runtime', 'runc', '--cgroup-manager', 'cgroupfs', '--events-backend', 'none'];
const limits = ['--ulimit=nofile=1024:1024', '--ulimit=nproc=1024:1024'];

/** The arguments of podman that run an image as strictly as the generated Deployment does. */
export const confined = ['run', '--rm', '--pull=never', '--network=host', '--read-only', '--cap-drop=ALL', ...limits];

/** Runs a tool that has to succeed, and returns what it printed without the last line break. */
export async function tool(...command: string[]): Promise<string> {
  return (await run(command)).trim();
}

export function podman(...args: string[]): Promise<string> {
  return tool('podman', ...engine, ...args);
}

/** No base image can be pulled in CI, so this makes one from the running Node. `root` is a folder to work in. */
export async function makeBase(name: string, root: string): Promise<void> {
  const node = realpathSync(process.execPath);
  cpSync(node, join(root, 'usr/local/bin/node'));
  for (const [library] of (await tool('ldd', node)).matchAll(/\/\S+/g))
    cpSync(library, join(root, library), { dereference: true });
  const container = await tool('buildah', 'from', 'scratch');
  await tool('buildah', 'add', container, root, '/');
  await tool('buildah', 'config', '--env', 'PATH=/usr/local/bin', container);
  await tool('buildah', 'commit', '--rm', container, name);
}

/** Serves a registry that the tools trust until the test ends, and returns its address. */
export async function startRegistry(): Promise<string> {
  const registry = `127.0.0.1:${await freePort()}`;
  new Program(['crane', 'registry', 'serve', '--address', registry], onTestFinished);
  await eventually(() => fetch(`http://${registry}/v2/`));
  const config = join(scratchFolder(onTestFinished), 'registries.conf');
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
  terminate(): Promise<number | null>;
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
  const mounted = join(scratchFolder(onTestFinished), 'account');
  mkdirSync(mounted);
  cpSync(caFile!, join(mounted, 'ca.crt'));
  chmodSync(join(mounted, 'ca.crt'), 0o644);
  writeFileSync(join(mounted, 'namespace'), pod.namespace);
  writeFileSync(join(mounted, 'token'), await requestToken(cluster.transport, pod.namespace, pod.account));
  const address = `127.0.0.1:${await freePort()}`;
  const name = `operator-${randomBytes(4).toString('hex')}`;
  const container = new Program(
    [
      'podman',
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
    ],
    onTestFinished,
  );
  onTestFinished(async () => void (await podman('rm', '--force', name)));
  return {
    url: `http://${address}`,
    log: () => container.stderr,
    terminate: () => podman('kill', '--signal', 'TERM', name).then(async () => (await container.ended).code),
  };
}
