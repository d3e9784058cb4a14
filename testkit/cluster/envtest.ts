import { createHash } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { extract } from 'tar';

const defaultIndex = 'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';

interface Index {
  releases?: Record<string, Record<string, { hash: string; selfLink: string }>>;
}

async function download(url: string): Promise<Buffer> {
  const advice = 'Set KUBEBUILDER_ASSETS to a folder with etcd and kube-apiserver, or put micromamba on PATH.';
  const response = await fetch(url, { signal: AbortSignal.timeout(600_000) }).catch((cause: unknown) => {
    throw new Error(`Cannot download ${url}. ${advice}`, { cause });
  });
  if (!response.ok) throw new Error(`Cannot download ${url}: status ${response.status}. ${advice}`);
  return Buffer.from(await response.arrayBuffer());
}

/** Unpacks the envtest archive for a Kubernetes version, or else the newest of its minor version, into a folder. */
export async function downloadEnvtest(version: string, folder: string): Promise<void> {
  const url = process.env.CRDSMITH_ENVTEST_INDEX ?? defaultIndex;
  const { releases = {} } = load((await download(url)).toString()) as Index;
  const platform = `${process.platform.replace('win32', 'windows')}-${process.arch.replace('x64', 'amd64')}`;
  const minor = `v${version.split('.').slice(0, 2).join('.')}.`;
  const sameMinor = Object.keys(releases).filter((name) => name.startsWith(minor) && !name.includes('-'));
  const candidates = [`v${version}`, ...sameMinor.sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))];
  const [archive] = candidates.flatMap((name) => releases[name]?.[`envtest-${name}-${platform}.tar.gz`] ?? []);
  if (!archive) throw new Error(`${url} lists no archive of Kubernetes ${version} for ${platform}`);
  const bytes = await download(archive.selfLink);
  if (createHash('sha512').update(bytes).digest('hex') !== archive.hash) {
    throw new Error(`${archive.selfLink} does not have the SHA-512 that the index gives. Nothing was installed.`);
  }
  const file = join(folder, 'archive.tar.gz');
  await writeFile(file, bytes);
  await extract({ file, cwd: folder, strip: 2, strict: true });
  await rm(file);
}
