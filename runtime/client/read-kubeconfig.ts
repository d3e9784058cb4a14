import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { KubeConfig, type Cluster, type User } from '@kubernetes/client-node';
import { load, YAMLException } from 'js-yaml';
import { messageOf } from '../kube/errors.js';
import { environmentProxy } from './environment-proxy.js';
import { withExecInfo, type ExecConfig, type ExtendedCluster } from './exec-plugin.js';

/** The parts of a file that KubeConfig drops. */
interface RawConfig {
  users?: { name: string; user?: { tokenFile?: string } }[];
  clusters?: { name: string; cluster?: Pick<ExtendedCluster, 'extensions'> }[];
}

/** Reads a server's address and proxy as kubectl does. */
function completeCluster(cluster: Cluster, extensions: ExtendedCluster['extensions']): ExtendedCluster {
  const server = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  return {
    ...cluster,
    server,
    extensions,
    // KubeConfig allows plain HTTP only with this flag. On loopback, as with `kubectl proxy`, it hides nothing.
    skipTLSVerify: cluster.skipTLSVerify || /^http:\/\/(localhost|127\.0\.0\.1|\[::1\])([:/]|$)/.test(server),
    // Go leaves it to the proxy to resolve the server's name.
    proxyUrl: (cluster.proxyUrl || environmentProxy(server, process.env))?.replace(/^socks5:/, 'socks5h:'),
  };
}

/** KubeConfig ignores `tokenFile`, and leaves a relative plugin path to the working directory. */
function completeUser(user: User, folder: string, tokenFile: string | undefined): User {
  const exec = user.exec as ExecConfig | undefined;
  if (exec) exec.env = withExecInfo(exec).env;
  if (exec?.command?.includes('/')) exec.command = resolve(folder, exec.command);
  if (!tokenFile) return user;
  const authProvider = { name: 'tokenFile', config: { tokenFile: resolve(folder, tokenFile) } };
  return { ...user, token: undefined, authProvider };
}

/** Reads one file. As in kubectl, an incomplete entry is a fault only if it is the one in use. */
export function readKubeConfig(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const raw = load(readFileSync(path, 'utf8')) as RawConfig | null;
    if (!raw) return config;
    config.loadFromFile(path, { onInvalidEntry: 'filter' });
    const tokenFiles = new Map(raw.users?.map(({ name, user }) => [name, user?.tokenFile]));
    const extensions = new Map(raw.clusters?.map(({ name, cluster }) => [name, cluster?.extensions]));
    config.clusters = config.clusters.map((cluster) => completeCluster(cluster, extensions.get(cluster.name)));
    config.users = config.users.map((user) => completeUser(user, dirname(path), tokenFiles.get(user.name)));
  } catch (error) {
    // A YAML error quotes the lines around the fault, which may hold a token.
    const reason = error instanceof YAMLException ? `${error.reason} on line ${error.mark.line + 1}` : messageOf(error);
    throw new Error(`Cannot read the kubeconfig ${path}: ${reason}`);
  }
  return config;
}
