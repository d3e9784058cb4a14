import type { ApiClient } from '../client/api-client.js';
import { hasCode, isStale } from '../client/errors.js';
import { KubernetesNode } from '../dependents/kubernetes/kubernetes-node.js';
import { canonical } from '../kube/json.js';
import type { AnyKind } from '../kube/kind.js';
import { keyOf, versionOf, type AnyObject } from '../kube/object.js';
import { setFinalizer } from '../ownership/finalizers.js';
import { diffObjects } from '../ownership/object-diff.js';
import type { ReconcileRun } from './reconcile-run.js';
import { jsonPatchOf, mergePatchOf, storesNull, type StatusChange } from './status/status-patch.js';
import { statusUpdate, type Report } from './status/status-update.js';

const tries = 10;

function wrote(run: ReconcileRun, before: AnyObject, after: AnyObject): void {
  // The write was tied to a version that the cache has already announced, so it holds no news but our own. If the
  // server found nothing to change, the version is still someone else's.
  if (versionOf(after) !== versionOf(before)) run.saw(undefined, versionOf(after));
  run.plan?.push({
    action: 'update',
    kind: after.kind,
    object: keyOf(after.metadata),
    fields: diffObjects(before, after),
  });
}

/** Adds or removes the finalizer. Afterwards `pass.primary` is the latest version. Returns false if it is gone. */
export async function writeFinalizer(run: ReconcileRun, present: boolean): Promise<boolean> {
  const { topology, ownership, primaries } = run.assembly;
  const before = run.primary;
  const after = await setFinalizer(run.client, topology.kind, before, ownership, present);
  if (!after) primaries.observeDeletion(before.metadata, before.metadata.uid);
  if (!after || after === before) return !!after;
  if (run.plan && !present)
    run.plan.push({ action: 'delete', kind: before.kind, object: keyOf(before.metadata), fields: [] });
  else wrote(run, before, after);
  if (run.plan || !present) return true;
  const cached = primaries.get(keyOf(before.metadata));
  if (cached?.metadata.uid !== before.metadata.uid) return false;
  run.primary = cached;
  return true;
}

/**
 * Moves what a primary owns into its shard, if the primary has come from another. An annotation on the primary says
 * where its objects are, so that this costs nothing when it has not moved.
 */
export async function joinShard(run: ReconcileRun): Promise<void> {
  const { topology, ownership, nodes, state } = run.assembly;
  const { metadata } = run.primary;
  const annotation = `${ownership.finalizer}.shard`;
  const shard = canonical(ownership.shardOf(run.primary));
  if (ownership.shardKeys.length === 0 || run.plan || metadata.annotations?.[annotation] === shard) return;
  const owned = nodes.filter((node) => node instanceof KubernetesNode);
  if (owned.length === 0 && !state) return;
  await Promise.all([...owned.map((node) => node.objects.joinShard(run)), state && run.state.maintain(false)]);
  await run.client.patch(topology.kind, metadata, { metadata: { annotations: { [annotation]: shard } } });
  // That patch raises the generation of some kinds, so the reconcile goes on from its result.
  const cached = run.assembly.primaries.get(keyOf(metadata));
  if (cached?.metadata.uid !== metadata.uid || !!cached.metadata.deletionTimestamp !== !!metadata.deletionTimestamp)
    run.supersede();
  run.primary = cached;
}

/** Changes the status, only if the object is still at the version of `live`. */
function sendStatus(
  client: ApiClient,
  kind: AnyKind,
  live: AnyObject,
  changes: readonly StatusChange[],
): Promise<AnyObject> {
  return storesNull(changes)
    ? client.patchStatusBySteps(kind, live.metadata, jsonPatchOf(changes, live))
    : client.patchStatusAt(kind, live.metadata, live.metadata.resourceVersion, mergePatchOf(changes));
}

/** Writes a report to the primary's status, unless it is there already or the primary is gone. */
export async function writeStatus(run: ReconcileRun, report: Report): Promise<void> {
  const { topology, ownership, primaries } = run.assembly;
  const { metadata } = run.primary;
  // A timeout aborts the reconcile's signal, and still has to be reported.
  const client = run.interruption ? run.client.with({ signal: undefined }) : run.client;
  let live = primaries.get(keyOf(metadata));
  for (let attempt = 1; live?.metadata.uid === metadata.uid; attempt++) {
    const { changes, crowdedOut } = statusUpdate(live, report, topology.status ?? {}, ownership.managers, new Date());
    if (crowdedOut.length > 0)
      run.logFailure('warn', {}, `The maxItems of status.conditions leaves no room for ${crowdedOut.join(', ')}`);
    if (changes.length === 0) return;
    try {
      return wrote(run, live, await sendStatus(client, topology.kind, live, changes));
    } catch (error) {
      // A JSON patch that no longer fits the object is refused with 422, before its version is looked at.
      const doubtful = hasCode(error, 422) && storesNull(changes);
      if (!(isStale(error) || doubtful) || attempt === tries) throw error;
      const sent = versionOf(live);
      live = await run.rereadPrimary();
      if (doubtful && live && versionOf(live) === sent) throw error;
    }
  }
}
