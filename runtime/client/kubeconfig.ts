import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { load, YAMLException } from 'js-yaml';
import { messageOf } from '../api/errors.js';

/** Says which cluster to use. */
export interface ClusterOptions {
  /** A path or a loaded config. By default: `KUBECONFIG`, then the Pod's service account, then `~/.kube/config`. */
  kubeconfig?: string | KubeConfig | undefined;
  /** A context other than the kubeconfig's current one. */
  context?: string | undefined;
}

const serviceAccountToken = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** Whether this process runs in a Pod. */
export function inPod(): boolean {
  return Boolean(process.env.KUBERNETES_SERVICE_HOST) && existsSync(serviceAccountToken);
}

interface ExecConfig {
  apiVersion?: string;
  command?: string;
  env?: { name: string; value: string }[] | null;
}

/** Tells a credential plugin which version to answer in, and that it cannot prompt. KubeConfig leaves this out. */
function execInfo({ apiVersion }: ExecConfig): { name: string; value: string } {
  return {
    name: 'KUBERNETES_EXEC_INFO',
    value: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive: false } }),
  };
}

function readKubeConfig(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const raw = load(readFileSync(path, 'utf8')) as {
      users?: { name: string; user?: { tokenFile?: string } }[];
    } | null;
    if (!raw) return config;
    config.loadFromFile(path);
    config.users = config.users.map((user) => {
      // KubeConfig ignores `tokenFile`, and leaves a relative plugin path to the working directory.
      const file = raw.users?.find(({ name }) => name === user.name)?.user?.tokenFile;
      const exec = user.exec as ExecConfig | undefined;
      if (exec) exec.env = [...(exec.env ?? []), execInfo(exec)];
      if (exec?.command?.includes('/')) exec.command = resolve(dirname(path), exec.command);
      if (!file) return user;
      const authProvider = { name: 'tokenFile', config: { tokenFile: resolve(dirname(path), file) } };
      return { ...user, token: undefined, authProvider };
    });
  } catch (error) {
    // A YAML error quotes the lines around the fault, which may hold a token.
    const reason = error instanceof YAMLException ? `${error.reason} on line ${error.mark.line + 1}` : messageOf(error);
    throw new Error(`Cannot read the kubeconfig ${path}: ${reason}`);
  }
  return config;
}

/** Merges files as kubectl does: the first to define a name, or the current context, wins. */
function merge(configs: KubeConfig[]): KubeConfig {
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: configs.flatMap((config) => config.clusters),
    users: configs.flatMap((config) => config.users),
    contexts: configs.flatMap((config) => config.contexts),
    currentContext: configs.find((config) => config.currentContext)?.currentContext ?? '',
  });
  return merged;
}

/** A copy that shares no cached credentials with the original. */
export function copyKubeConfig(config: KubeConfig): KubeConfig {
  return merge([config]);
}

function find(): KubeConfig {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (listed.length === 0 && inPod()) {
    const config = new KubeConfig();
    config.loadFromCluster();
    return config;
  }
  const paths = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const present = paths.filter((path) => existsSync(path));
  if (present.length > 0) return merge(present.map(readKubeConfig));
  throw new Error(`No kubeconfig found at ${paths.join(' or ')}. Set KUBECONFIG, pass --kubeconfig, or run in a Pod.`);
}

/** Loads the kubeconfig. It never falls back to a default address. */
export function loadKubeConfig({ kubeconfig, context }: ClusterOptions): KubeConfig {
  let config = typeof kubeconfig === 'string' ? readKubeConfig(kubeconfig) : (kubeconfig ?? find());
  if (context !== undefined) {
    config = copyKubeConfig(config);
    config.setCurrentContext(context);
  }
  if (!config.getCurrentCluster()) {
    const problem = config.currentContext ? `no cluster for context "${config.currentContext}"` : 'no current context';
    const names = config.contexts.map(({ name }) => name).join(', ') || 'none';
    throw new Error(`The kubeconfig has ${problem}. Pass --context; its contexts are: ${names}.`);
  }
  return config;
}

/** The namespace of the Pod, or of the kubeconfig's context. */
export function ownNamespace(config: KubeConfig): string {
  return config.getContextObject(config.currentContext)?.namespace?.trim() || 'default';
}
