// A backup tool of the run's own. It shares no code with the runtime or the test kit.
import type { Api, Item, Plural } from './api.js';

/** One object as it was backed up. */
export interface Saved {
  readonly plural: Plural;
  readonly item: Item;
}

const childKinds: Partial<Record<Plural, Plural[]>> = {
  sites: ['webpages'],
  webpages: ['configmaps', 'deployments', 'services', 'ingresses'],
  streamjobs: ['configmaps', 'pods'],
};

/** An object and all that is below it, owners first. */
export async function backUp(api: Api, plural: Plural, item: Item): Promise<Saved[]> {
  const below = (childKinds[plural] ?? []).map(async (kind) => {
    const children = await api.list(kind, `crdsmith/owner-uid=${item.metadata.uid}`);
    return (await Promise.all(children.map((child) => backUp(api, kind, child)))).flat();
  });
  return [{ plural, item }, ...(await Promise.all(below)).flat()];
}

/** Removes an object with no cleanup, as the loss of a cluster does. The operator may put a finalizer back meanwhile. */
export async function wipe(api: Api, { plural, item }: Saved): Promise<void> {
  const { name, uid } = item.metadata;
  for (let attempt = 0; attempt < 20; attempt++) {
    await api.send('DELETE', plural, name, { preconditions: { uid }, gracePeriodSeconds: 0 });
    if ((await api.send('GET', plural, name))?.metadata.uid !== uid) return;
    await api.send('PATCH', plural, name, { metadata: { finalizers: null } });
  }
  throw new Error(`${plural}/${name} does not go`);
}

/**
 * Brings an object back with a new uid, and no owner or status. Returns nothing if a living primary has made one of
 * that name meanwhile. One that was made for a `wiped` primary, from a stale cache, would not be in a new cluster.
 */
export async function restore(
  api: Api,
  { plural, item }: Saved,
  wiped: ReadonlySet<string>,
): Promise<Item | undefined> {
  const { name, labels, annotations, finalizers } = item.metadata;
  const spec = item.spec && { ...item.spec, clusterIP: undefined, clusterIPs: undefined };
  const body = { ...item, metadata: { name, labels, annotations, finalizers }, spec, status: undefined };
  for (let attempt = 0; attempt < 20; attempt++) {
    const made = await api.send('POST', plural, '', body);
    if (made) return made;
    const other = await api.send('GET', plural, name);
    if (other && !wiped.has(other.metadata.ownerReferences?.[0]?.uid ?? '')) return undefined;
    if (other) await wipe(api, { plural, item: other });
  }
  throw new Error(`${plural}/${name} cannot be restored`);
}
