import { readFileSync } from 'node:fs';
import type { Cluster, KubeConfig } from '@kubernetes/client-node';

/** A user's `exec` entry. */
export interface ExecConfig {
  apiVersion?: string;
  command?: string;
  env?: { name: string; value: string }[] | null;
  provideClusterInfo?: boolean;
}

/** A cluster with its `extensions`, one of which may be meant for the credential plugin. */
export interface ExtendedCluster extends Cluster {
  readonly extensions?: { name: string; extension?: unknown }[] | null;
}

const variable = 'KUBERNETES_EXEC_INFO';

/** Tells a credential plugin which version to answer in, and that it cannot prompt. KubeConfig leaves this out. */
export function withExecInfo(exec: ExecConfig, cluster?: object): ExecConfig {
  const info = { apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false, cluster } };
  const others = exec.env?.filter(({ name }) => name !== variable) ?? [];
  return { ...exec, env: [...others, { name: variable, value: JSON.stringify(info) }] };
}

/** Describes the current cluster to the current user's plugin, if that asks for it. */
export function provideClusterInfo(config: KubeConfig): void {
  const user = config.getCurrentUser()!;
  const exec = user.exec as ExecConfig | undefined;
  if (!exec?.provideClusterInfo) return;
  const cluster: ExtendedCluster = config.getCurrentCluster()!;
  const info = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': cluster.caFile ? readFileSync(cluster.caFile, 'base64') : cluster.caData,
    'proxy-url': cluster.proxyUrl,
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
  config.users = config.users.map((each) => (each === user ? { ...user, exec: withExecInfo(exec, info) } : each));
}
