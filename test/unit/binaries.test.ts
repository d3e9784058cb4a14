import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { create } from 'tar';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findBinaries } from '../../testkit/cluster/binaries.js';

/** Serves an envtest index and archive on loopback, and points the kit at them and at an empty cache. */
async function mirror(corrupt = false): Promise<{ folder: string; requests: string[]; printed: string[] }> {
  const folder = mkdtempSync(join(tmpdir(), 'crdsmith-test-'));
  mkdirSync(join(folder, 'controller-tools/envtest'), { recursive: true });
  for (const name of ['etcd', 'kube-apiserver', 'kubectl'])
    writeFileSync(join(folder, 'controller-tools/envtest', name), name, { mode: 0o755 });
  await create({ file: join(folder, 'archive'), cwd: folder, gzip: true }, ['controller-tools']);
  const archive = readFileSync(join(folder, 'archive'));
  const requests: string[] = [];
  const server = createServer(({ url }, response) => {
    requests.push(url!);
    const platform = `${process.platform}-${process.arch.replace('x64', 'amd64')}`;
    const hash = createHash('sha512')
      .update(corrupt ? 'other' : archive)
      .digest('hex');
    const release = (name: string) => [
      name,
      { [`envtest-${name}-${platform}.tar.gz`]: { hash, selfLink: `${origin}/${name}` } },
    ];
    response.end(
      url === '/index'
        ? JSON.stringify({ releases: Object.fromEntries(['v1.34.2', 'v1.34.10', 'v1.35.0'].map(release)) })
        : archive,
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = {
    CRDSMITH_ENVTEST_INDEX: `${origin}/index`,
    XDG_CACHE_HOME: folder,
    PATH: '',
    KUBEBUILDER_ASSETS: '',
    CRDSMITH_KUBERNETES_SOURCE: '',
  };
  const printed: string[] = [];
  vi.spyOn(console, 'error').mockImplementation((line: string) => void printed.push(line));
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs().restoreAllMocks();
    server.close();
    rmSync(folder, { recursive: true });
  });
  return { folder, requests, printed };
}

test("without micromamba the newest archive of the version's minor is downloaded, once", async () => {
  const { requests } = await mirror();
  const binaries = await findBinaries('1.34.3');
  expect(readFileSync(binaries.apiServer, 'utf8')).toBe('kube-apiserver');
  expect(statSync(binaries.etcd).mode & 0o100).toBe(0o100);
  expect(binaries.controllerManager).toBeUndefined();
  expect(await findBinaries('1.34.3')).toEqual(binaries);
  expect(requests).toEqual(['/index', '/v1.34.10']);
  await expect(findBinaries('1.20')).rejects.toThrow('lists no archive of Kubernetes 1.20');
});

test('an archive with another hash installs nothing', async () => {
  const { folder } = await mirror(true);
  await expect(findBinaries('1.34.2')).rejects.toThrow('SHA-512');
  expect(readdirSync(join(folder, 'crdsmith'))).toEqual([]);
});

test('KUBEBUILDER_ASSETS comes first', async () => {
  const { folder, requests, printed } = await mirror();
  vi.stubEnv('KUBEBUILDER_ASSETS', join(folder, 'controller-tools/envtest'));
  vi.stubEnv('CRDSMITH_KUBERNETES_SOURCE', 'conda-forge');
  expect((await findBinaries()).etcd).toBe(join(folder, 'controller-tools/envtest/etcd'));
  expect(requests).toEqual([]);
  expect(printed).toEqual([expect.stringMatching(/no garbage collector.*KUBEBUILDER_ASSETS/)]);
  vi.stubEnv('KUBEBUILDER_ASSETS', folder);
  await expect(findBinaries()).rejects.toThrow('has no etcd');
});

/** Leaves in the cache what an installation from conda-forge would. */
function installFromCondaForge(cache: string): string {
  const bin = join(cache, 'crdsmith/conda-1.34.3/bin');
  mkdirSync(bin, { recursive: true });
  for (const name of ['etcd', 'kube-apiserver', 'kube-controller-manager']) writeFileSync(join(bin, name), name);
  return bin;
}

test('falling back to the envtest archive warns of the missing garbage collector each time', async () => {
  const { printed } = await mirror();
  await findBinaries('1.34.3');
  await findBinaries('1.34.3');
  const warning: unknown = expect.stringMatching(/no garbage collector.*envtest archive.*micromamba/);
  expect(printed).toEqual([expect.stringContaining('from envtest into'), warning, warning]);
});

test('an installation from conda-forge is used though micromamba is not on PATH', async () => {
  const { folder, printed } = await mirror();
  const bin = installFromCondaForge(folder);
  expect((await findBinaries('1.34.3')).controllerManager).toBe(join(bin, 'kube-controller-manager'));
  expect(printed).toEqual([]);
});

test('the source envtest is used though conda-forge is at hand, and without a warning', async () => {
  const { folder, printed } = await mirror();
  installFromCondaForge(folder);
  vi.stubEnv('CRDSMITH_KUBERNETES_SOURCE', 'envtest');
  expect((await findBinaries('1.34.3')).etcd).toBe(join(folder, 'crdsmith/envtest-1.34.3/etcd'));
  expect(printed).toEqual([expect.stringContaining('Installing')]);
});

test.for([
  ['conda-forge', 'needs micromamba'],
  ['conda', 'must be conda-forge or envtest, not "conda"'],
])('the source %s fails rather than fall back to envtest', async ([source, message]) => {
  const { requests } = await mirror();
  vi.stubEnv('CRDSMITH_KUBERNETES_SOURCE', source);
  await expect(findBinaries('1.34.3')).rejects.toThrow(message);
  expect(requests).toEqual([]);
});
