import { isStale } from '../client/errors.js';
import { jsonEqual } from '../kube/json.js';
import { identityOf, type Identity } from '../ownership/restore.js';
import type { ReconcileRun } from './reconcile-run.js';

/** Notes on a primary that has state, volumes or values made once who it is, so that it is known for restored after a restore. */
export async function recordIdentity(run: ReconcileRun): Promise<void> {
  const { topology, ownership, state } = run.assembly;
  const { metadata, status } = run.primary;
  const storedIn = state && run.state.storedIn;
  const before = identityOf(run.primary, ownership);
  if (run.plan || run.interruption || run.superseded || !(before || storedIn || run.keepsData)) return;
  const identity: Identity = {
    uid: metadata.uid,
    name: metadata.name,
    // A controller that has dropped its state still has to know that there is one to release.
    state: state ? storedIn?.kind : before?.state,
    stateName: state ? storedIn?.metadata.name : before?.stateName,
    restoredFrom: run.restore?.formerUid,
  };
  // An upgrade writes nothing, so a primary from before this annotation gets it with the next write of any kind.
  const writesAnyway = run.journal.length > 0 || (!status && !!topology.status?.ready);
  if (before ? jsonEqual(before, identity) : !writesAnyway) return;
  const [name, ...former] = ownership.identityAnnotations;
  const annotations = { ...Object.fromEntries(former.map((x) => [x, null])), [name!]: JSON.stringify(identity) };
  await run.client.patch(topology.kind, metadata, { metadata: { annotations } }).catch((error: unknown) => {
    if (!isStale(error)) throw error;
  });
}
