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
async function mirror(corrupt = false): Promise<{ folder: string; requests: string[] }> {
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
  const env = { CRDSMITH_ENVTEST_INDEX: `${origin}/index`, XDG_CACHE_HOME: folder, PATH: '', KUBEBUILDER_ASSETS: '' };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close();
    rmSync(folder, { recursive: true });
  });
  return { folder, requests };
}

test("without micromamba the newest archive of the version's minor is downloaded, once", async () => {
  const { requests } = await mirror();
  const binaries = await findBinaries('1.34.3');
  expect([
    readFileSync(binaries.apiServer, 'utf8'),
    statSync(binaries.etcd).mode & 0o100,
    binaries.controllerManager,
  ]).toEqual(['kube-apiserver', 0o100, undefined]);
  expect([await findBinaries('1.34.3'), requests]).toEqual([binaries, ['/index', '/v1.34.10']]);
  await expect(findBinaries('1.20')).rejects.toThrow('lists no archive of Kubernetes 1.20');
});

test('an archive with another hash installs nothing', async () => {
  const { folder } = await mirror(true);
  await expect(findBinaries('1.34.2')).rejects.toThrow('SHA-512');
  expect(readdirSync(join(folder, 'crdsmith'))).toEqual([]);
});

test('KUBEBUILDER_ASSETS comes first', async () => {
  const { folder, requests } = await mirror();
  vi.stubEnv('KUBEBUILDER_ASSETS', join(folder, 'controller-tools/envtest'));
  expect([(await findBinaries()).etcd, requests]).toEqual([join(folder, 'controller-tools/envtest/etcd'), []]);
  vi.stubEnv('KUBEBUILDER_ASSETS', folder);
  await expect(findBinaries()).rejects.toThrow('has no etcd');
});
