import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { provideClusterInfo } from './exec-plugin.js';
import { readKubeConfig } from './read-kubeconfig.js';

/** Says which cluster to use. */
export interface ClusterOptions {
  /**
   * The cluster to connect to: the path of a kubeconfig file, or a loaded `KubeConfig`.
   *
   * @defaultValue The files in `KUBECONFIG`, or else the Pod's service account, or else `~/.kube/config`
   */
  kubeconfig?: string | KubeConfig | undefined;
  /**
   * The context of the kubeconfig to use.
   *
   * @defaultValue Its current context
   */
  context?: string | undefined;
}

const serviceAccountToken = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** Whether this process runs in a Pod. */
export function inPod(): boolean {
  return Boolean(process.env.KUBERNETES_SERVICE_HOST) && existsSync(serviceAccountToken);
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
  // Without a user KubeConfig would drop the cluster's certificate authority too.
  if (!config.getCurrentUser())
    config.users = [...config.users, { name: config.getContextObject(config.currentContext)!.user }];
  provideClusterInfo(config);
  return config;
}

/** The namespace of the Pod, or of the kubeconfig's context. */
export function ownNamespace(config: KubeConfig): string {
  return config.getContextObject(config.currentContext)?.namespace?.trim() || 'default';
}
