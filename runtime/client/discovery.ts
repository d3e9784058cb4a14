import type { AnyKind } from '../kube/kind.js';
import { ignoreNotFound } from './errors.js';
import { versionPath } from './paths.js';
import type { Transport } from './transport.js';

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** The kinds that the server serves in one API version. */
export async function discover(transport: Transport, apiVersion: string, signal?: AbortSignal): Promise<AnyKind[]> {
  const request = { method: 'GET', path: versionPath(apiVersion), action: `discover ${apiVersion}`, signal };
  const { resources = [] } = ((await transport.send(request).catch(ignoreNotFound)) ?? {}) as Partial<ResourceList>;
  const names = new Set(resources.map(({ name }) => name));
  return resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, kind, namespaced }) => ({
      apiVersion,
      kind,
      plural: name,
      namespaced,
      statusSubresource: names.has(`${name}/status`),
    }));
}
