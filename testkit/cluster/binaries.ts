import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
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

/** Where the programs can be installed from. Only conda-forge has kube-controller-manager. */
type Source = 'conda-forge' | 'envtest';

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

function folderOf(source: Source, version: string): string {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  return join(cache, 'crdsmith', `${source === 'conda-forge' ? 'conda' : source}-${version}`);
}

function findMicromamba(): string | undefined {
  return (process.env.PATH ?? '').split(delimiter).flatMap((folder) => program(folder, 'micromamba') ?? [])[0];
}

/** Fills a folder under another name and then renames it, so that no process ever finds half an installation. */
async function installOnce(
  source: Source,
  version: string,
  install: (folder: string) => Promise<unknown>,
): Promise<string> {
  const folder = folderOf(source, version);
  if (existsSync(folder)) return folder;
  console.error(`Installing etcd and Kubernetes from ${source} into ${folder}. This happens once.`);
  const [cache, name] = [dirname(folder), basename(folder)];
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

async function fromCondaForge(version: string): Promise<Binaries> {
  const folder = await installOnce('conda-forge', version, (prefix) => {
    const micromamba = findMicromamba();
    if (!micromamba)
      throw new Error('CRDSMITH_KUBERNETES_SOURCE is conda-forge, which needs micromamba. Put micromamba on PATH.');
    const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
    const channel = ['--override-channels', '-c', 'conda-forge'];
    return promisify(execFile)(micromamba, ['create', '-qy', '-p', prefix, ...channel, ...packages]);
  });
  return binariesIn(join(folder, 'bin'));
}

async function fromEnvtest(version: string): Promise<Binaries> {
  const unpack = (folder: string): Promise<void> => mkdir(folder).then(() => downloadEnvtest(version, folder));
  return binariesIn(await installOnce('envtest', version, unpack));
}

function warnIfNoGarbageCollector(binaries: Binaries, origin: string, advice: string): Binaries {
  if (!binaries.controllerManager)
    console.error(
      `This cluster has no garbage collector, so owned objects outlive their owners: ${origin} has no kube-controller-manager. ${advice}`,
    );
  return binaries;
}

/**
 * Finds a control plane's programs, and installs them if need be. The first of these decides where they come from:
 *
 * 1. `KUBEBUILDER_ASSETS`, a folder that holds them.
 * 2. `CRDSMITH_KUBERNETES_SOURCE`, which is `conda-forge` or `envtest`. If that source fails, no other is tried, so a
 *    project that sets it gets the same cluster on every machine.
 * 3. conda-forge, if this version is installed from there already, or micromamba is on `PATH`. So an editor with a
 *    shorter `PATH` gets the same cluster as the terminal.
 * 4. The envtest archive, which needs nothing but Node.
 *
 * It warns whenever the programs lack a garbage collector, unless the source was set to `envtest`.
 */
export async function findBinaries(
  version: string = process.env.CRDSMITH_KUBERNETES_VERSION || defaultVersion,
): Promise<Binaries> {
  const { KUBEBUILDER_ASSETS: assets, CRDSMITH_KUBERNETES_SOURCE: source } = process.env;
  if (assets)
    return warnIfNoGarbageCollector(
      binariesIn(assets),
      `KUBEBUILDER_ASSETS (${assets})`,
      'To have one, add that program to the folder.',
    );
  if (!/^\d+\.\d+(\.\d+)?$/.test(version))
    throw new Error(`"${version}" is not a Kubernetes version such as ${defaultVersion}`);
  if (source === 'conda-forge') return fromCondaForge(version);
  if (source === 'envtest') return fromEnvtest(version);
  if (source) throw new Error(`CRDSMITH_KUBERNETES_SOURCE must be conda-forge or envtest, not "${source}"`);
  if (existsSync(folderOf('conda-forge', version)) || findMicromamba()) return fromCondaForge(version);
  return warnIfNoGarbageCollector(
    await fromEnvtest(version),
    'the envtest archive',
    'To have one, put micromamba on PATH. To do without, set CRDSMITH_KUBERNETES_SOURCE=envtest.',
  );
}
