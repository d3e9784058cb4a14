import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { downloadEnvtest } from './envtest.js';

/** The paths of a control plane's programs. */
export interface Binaries {
  readonly etcd: string;
  readonly apiServer: string;
  /** The envtest archive has none. */
  readonly controllerManager: string | undefined;
  readonly kubectl: string | undefined;
}

const defaultVersion = '1.34.3';

function program(folder: string, name: string): string | undefined {
  return [name, `${name}.exe`].map((file) => join(folder, file)).find((path) => existsSync(path));
}

function binariesIn(folder: string): Binaries {
  const [etcd, apiServer] = [program(folder, 'etcd'), program(folder, 'kube-apiserver')];
  if (!etcd || !apiServer) throw new Error(`${folder} has no ${etcd ? 'kube-apiserver' : 'etcd'}`);
  return {
    etcd,
    apiServer,
    controllerManager: program(folder, 'kube-controller-manager'),
    kubectl: program(folder, 'kubectl'),
  };
}

/** Fills a folder under another name and then renames it, so that no process ever finds half an installation. */
async function installOnce(
  cache: string,
  name: string,
  install: (folder: string) => Promise<unknown>,
): Promise<string> {
  const folder = join(cache, name);
  if (existsSync(folder)) return folder;
  console.error(`Installing etcd and Kubernetes into ${folder}. This happens once.`);
  await mkdir(cache, { recursive: true });
  const scratch = await mkdtemp(join(cache, 'partial-'));
  try {
    await install(join(scratch, name));
    await rename(join(scratch, name), folder).catch((error: unknown) => {
      if (!existsSync(folder)) throw error;
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
  return folder;
}

/** Finds the programs in `KUBEBUILDER_ASSETS`, or installs them: from conda-forge if it can, else from envtest. */
export async function findBinaries(
  version: string = process.env.CRDSMITH_KUBERNETES_VERSION || defaultVersion,
): Promise<Binaries> {
  if (process.env.KUBEBUILDER_ASSETS) return binariesIn(process.env.KUBEBUILDER_ASSETS);
  if (!/^\d+\.\d+(\.\d+)?$/.test(version))
    throw new Error(`"${version}" is not a Kubernetes version such as ${defaultVersion}`);
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'crdsmith');
  const [micromamba] = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => program(folder, 'micromamba') ?? []);
  if (micromamba) {
    const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
    const create = (prefix: string): Promise<unknown> =>
      promisify(execFile)(micromamba, [
        'create',
        '-qy',
        '-p',
        prefix,
        '--override-channels',
        '-c',
        'conda-forge',
        ...packages,
      ]);
    return binariesIn(join(await installOnce(cache, `conda-${version}`, create), 'bin'));
  }
  const unpack = (folder: string): Promise<void> => mkdir(folder).then(() => downloadEnvtest(version, folder));
  return binariesIn(await installOnce(cache, `envtest-${version}`, unpack));
}
