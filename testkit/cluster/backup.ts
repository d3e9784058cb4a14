import type { ApiClient, ObjectBody } from '../../runtime/client/api-client.js';
import { discover } from '../../runtime/client/discovery.js';
import { hasCode, ignoreNotFound } from '../../runtime/client/errors.js';
import type { Transport } from '../../runtime/client/transport.js';
import { forEachConcurrently } from '../../runtime/kube/concurrency.js';
import { field, type Fields } from '../../runtime/kube/json.js';
import { describe, groupOf, resourceName, type AnyKind } from '../../runtime/kube/kind.js';
import type { AnyObject } from '../../runtime/kube/object.js';
import { controllerOf, labels } from '../../runtime/ownership/ownership.js';
import { eventually } from '../eventually.js';
import type { Found } from './found.js';

/** An administrator's connection to a test cluster. */
interface AdminAccess {
  readonly admin: ApiClient;
  readonly transport: Transport;
}

/** The objects that `cluster.backup()` has read, each with its kind. Filter the list to restore only some. */
export type Backup = readonly Found[];

/** The options of `cluster.restore()`. */
export interface RestoreOptions {
  /**
   * Whether primaries come back before what they own, or after it.
   *
   * @defaultValue `'ownersFirst'`
   */
  readonly order?: 'ownersFirst' | 'ownersLast';
  /**
   * Restores into this namespace, which has to exist.
   *
   * @defaultValue The namespace that each object was in
   */
  readonly namespace?: string;
  /**
   * Is called and awaited between owners and what they own. Pass `() => operator.settled()` to let a running operator
   * see a restore that is half done.
   */
  readonly between?: () => unknown;
}

const ephemeral = ['events', 'events.events.k8s.io', 'leases.coordination.k8s.io'];
const jobLabels = ['controller-uid', 'batch.kubernetes.io/controller-uid'];

/** Whether a workload controller made an object, and will make it again. */
function isDerived(object: AnyObject): boolean {
  const owner = controllerOf(object);
  return !!owner && object.kind !== 'PersistentVolumeClaim' && ['apps', 'batch'].includes(groupOf(owner));
}

/** Reads all that a backup tool would from some namespaces. */
export async function backUp({ transport, admin }: AdminAccess, namespaces: readonly string[]): Promise<Backup> {
  const { groups } = (await transport.send({ method: 'GET', path: '/apis', action: 'list the API groups' })) as {
    groups: { versions: { groupVersion: string }[] }[];
  };
  const versions = ['v1', ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))];
  const served = (await Promise.all(versions.map((version) => discover(transport, version)))).flat();
  // The server lists a group's preferred version first.
  const kinds = new Map(served.reverse().map((kind) => [resourceName(kind), kind]));
  const lists = [...kinds]
    .filter(([name, kind]) => kind.namespaced && !ephemeral.includes(name))
    .flatMap(([, kind]) =>
      namespaces.map(async (namespace) => {
        // Some kinds, such as Binding, can only be created.
        const objects = await admin.list(kind, { namespace }).catch((error: unknown) => {
          if (!hasCode(error, 404, 405)) throw error;
          return [];
        });
        return objects
          .filter((x) => !x.metadata.deletionTimestamp && !isDerived(x))
          .map((object) => ({ kind, object }));
      }),
    );
  return (await Promise.all(lists)).flat();
}

/** The objects in layers: those whose owners are not in the backup, what those own, and so on. */
function layersOf(backup: Backup): Found[][] {
  const layers: Found[][] = [];
  for (let rest = [...backup]; rest.length > 0;) {
    const uids = new Set<string | undefined>(rest.map(({ object }) => object.metadata.uid));
    const isOwned = ({ object: { metadata } }: Found): boolean =>
      uids.has(metadata.labels?.[labels.ownerUid]) || !!metadata.ownerReferences?.some(({ uid }) => uids.has(uid));
    // Objects that own each other share the last layer.
    const layer = rest.every(isOwned) ? rest : rest.filter((x) => !isOwned(x));
    layers.push(layer);
    rest = rest.filter((x) => !layer.includes(x));
  }
  return layers;
}

/** Removes an object at once, whatever holds it. */
export async function erase({ admin, transport }: AdminAccess, kind: AnyKind, { metadata }: AnyObject): Promise<void> {
  const key = { name: metadata.name, namespace: metadata.namespace };
  await eventually(async () => {
    await admin.patch(kind, key, { metadata: { finalizers: null } }).catch(ignoreNotFound);
    if (!(await admin.remove(kind, key, { gracePeriodSeconds: 0 }))) return;
    if (resourceName(kind) === 'namespaces') {
      const body = JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata: key, spec: { finalizers: [] } });
      const path = `/api/v1/namespaces/${key.name}/finalize`;
      await transport.send({ method: 'PUT', path, action: 'finalize a namespace', body }).catch(ignoreNotFound);
    }
    throw new Error(`${describe(kind, key)} is still there`);
  });
}

/** Removes a backup's objects as the loss of a cluster does: no finalizer has its turn. */
export async function wipe(cluster: AdminAccess, backup: Backup): Promise<void> {
  for (const layer of layersOf(backup).reverse())
    await forEachConcurrently(layer, ({ kind, object }) => erase(cluster, kind, object));
}

function without(fields: unknown, ...keys: string[]): Fields {
  return Object.fromEntries(Object.entries(fields ?? {}).filter(([key]) => !keys.includes(key)));
}

/** A spec without what the old cluster assigned. A copy cannot have the node ports that the original still holds. */
function unassigned(kind: AnyKind, spec: Fields, isCopy: boolean): Fields {
  switch (resourceName(kind)) {
    case 'services': {
      const rest = spec.clusterIP === 'None' ? spec : without(spec, 'clusterIP', 'clusterIPs');
      const ports = (spec.ports as Fields[] | undefined)?.map((port) => without(port, 'nodePort'));
      return isCopy ? { ...without(rest, 'healthCheckNodePort'), ports } : rest;
    }
    case 'pods':
      return without(spec, 'nodeName');
    case 'persistentvolumeclaims':
      return String(spec.volumeName).startsWith('pvc-') ? without(spec, 'volumeName') : spec;
    case 'jobs.batch': {
      if (spec.manualSelector) return spec;
      const { metadata, ...template } = spec.template as Fields;
      const marks = without(field(metadata, 'labels'), ...jobLabels);
      return {
        ...without(spec, 'selector'),
        template: { ...template, metadata: { ...without(metadata), labels: marks } },
      };
    }
    default:
      return spec;
  }
}

/** An object as a backup tool brings it back: with no uid, owner reference, status or record of who wrote what. */
function restored({ kind, object }: Found, namespace: string | undefined): ObjectBody {
  const { name, annotations, finalizers, labels: marks } = object.metadata;
  const metadata = {
    name,
    namespace,
    labels: resourceName(kind) === 'jobs.batch' ? (without(marks, ...jobLabels) as Record<string, string>) : marks,
    annotations,
    finalizers: finalizers && [...finalizers],
  };
  const spec = object.spec && unassigned(kind, object.spec as Fields, namespace !== object.metadata.namespace);
  return { ...object, metadata, spec, status: undefined };
}

/** Creates a backup's objects anew. Those that exist are left as they are, as backup tools leave them, and named. */
export async function restore(
  { admin }: AdminAccess,
  backup: Backup,
  { order = 'ownersFirst', namespace, between }: RestoreOptions,
): Promise<string[]> {
  const client = admin.with({ fieldManager: 'restore' });
  const layers = order === 'ownersFirst' ? layersOf(backup) : layersOf(backup).reverse();
  const existing: string[] = [];
  const create = async (found: Found): Promise<void> => {
    const { kind, object } = found;
    const key = {
      name: object.metadata.name,
      namespace: object.metadata.namespace && (namespace ?? object.metadata.namespace),
    };
    await client.create(kind, restored(found, key.namespace)).catch(async (error: unknown) => {
      // An object that is in the way may be noticed first by a quota, or by the node port that it holds.
      if (!(await client.get(kind, key))) throw error;
      existing.push(describe(kind, key));
    });
  };
  // A StatefulSet that came back before its claims would make empty ones in their place.
  const comesFirst = ({ kind: { kind }, object }: Found): boolean =>
    ['Namespace', 'CustomResourceDefinition'].includes(kind) ||
    (kind === 'PersistentVolumeClaim' && !object.metadata.labels?.[labels.ownerUid]);
  await forEachConcurrently(backup.filter(comesFirst), create);
  for (const layer of layers) {
    if (layer !== layers[0]) await between?.();
    await forEachConcurrently(
      layer.filter((x) => !comesFirst(x)),
      create,
    );
  }
  return existing.sort();
}
