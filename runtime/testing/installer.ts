import { readFileSync } from 'node:fs';
import { field } from '../api/json.js';
import type { AnyKind } from '../api/kind.js';
import { manifestFiles } from '../api/manifest-files.js';
import type { AnyObject, Unstructured } from '../api/object.js';
import { itemsOf, parseManifests } from '../api/yaml.js';
import type { ApiClient } from '../client/api-client.js';
import { ignoreNotFound } from '../client/errors.js';
import type { Transport } from '../client/transport.js';
import { eventually } from './eventually.js';

/** Objects, or the path of a YAML file or of a folder of them. */
export type Manifests = string | object | readonly (string | object)[];

interface Served {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** The objects that manifests hold. Anything without a name, such as a kustomization, is left out. */
export function readManifests(manifests: Manifests): Unstructured[] {
  const read = (path: string): unknown[] =>
    manifestFiles(path)
      .flatMap((file) => parseManifests(readFileSync(file, 'utf8'), { filename: file }).flatMap(itemsOf))
      .filter((x) => field(field(x, 'metadata'), 'name') && field(x, 'kind') !== 'Kustomization');
  return [manifests].flat().flatMap((each) => (typeof each === 'string' ? read(each) : each)) as Unstructured[];
}

/** Applies objects of any kind, which it looks up in the server's discovery. */
export class Installer {
  readonly #transport: Transport;
  readonly #client: ApiClient;

  constructor(transport: Transport, client: ApiClient) {
    this.#transport = transport;
    // What is applied here can later be applied with kubectl, and would conflict under another manager.
    this.#client = client.with({ fieldManager: 'kubectl' });
  }

  /** Looks up a kind by its name or its plural. */
  async kindOf({ apiVersion, kind }: { apiVersion: string; kind: string }): Promise<AnyKind> {
    if (!/^[-\w.]+(\/\w+)?$/.test(apiVersion ?? '') || !kind)
      throw new Error('An object needs an apiVersion and a kind');
    const path = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
    const served = (await this.#transport
      .send({ method: 'GET', path, action: `discover ${apiVersion}` })
      .catch(ignoreNotFound)) as Served | undefined;
    const resource = served?.resources.find((x) => (x.kind === kind || x.name === kind) && !x.name.includes('/'));
    if (!resource) throw new Error(`The cluster does not serve ${kind} in ${apiVersion}. Install its CRD.`);
    const statusSubresource = served!.resources.some(({ name }) => name === `${resource.name}/status`);
    return {
      apiVersion,
      kind: resource.kind,
      plural: resource.name,
      namespaced: resource.namespaced,
      statusSubresource,
    };
  }

  /** Applies objects in order, Namespaces first. Those that name no namespace go into the given one. */
  async apply(objects: readonly Unstructured[], namespace = 'default'): Promise<AnyObject[]> {
    const applied: AnyObject[] = [];
    const kinds = new Map<string, AnyKind>();
    for (const object of [...objects].sort((a, b) => Number(b.kind === 'Namespace') - Number(a.kind === 'Namespace'))) {
      const id = `${object.apiVersion}/${object.kind}`;
      if (!kinds.has(id)) kinds.set(id, await this.kindOf(object));
      const metadata = { namespace, ...object.metadata, uid: undefined, resourceVersion: undefined };
      applied.push(await this.#client.apply(kinds.get(id)!, { ...object, status: undefined, metadata }));
    }
    return applied;
  }

  /** Applies the CRDs among these objects, and waits until they are served. */
  async installCrds(objects: readonly Unstructured[]): Promise<void> {
    for (const { spec } of await this.apply(objects.filter(({ kind }) => kind === 'CustomResourceDefinition'))) {
      const { group, names, versions } = spec as {
        group: string;
        names: { kind: string };
        versions: { name: string; served: boolean }[];
      };
      for (const { name } of versions.filter(({ served }) => served)) {
        await eventually(async () =>
          this.#client.list(await this.kindOf({ apiVersion: `${group}/${name}`, kind: names.kind })),
        );
      }
    }
  }
}
