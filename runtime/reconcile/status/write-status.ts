import type { ApiClient } from '../../client/api-client.js';
import { hasCode, isStale } from '../../client/errors.js';
import { retryOnConflict } from '../../client/retry-on-conflict.js';
import { plannedUpdate } from '../../effects/planned-change.js';
import type { AnyKind } from '../../kube/kind.js';
import { versionOf, type AnyObject } from '../../kube/object.js';
import type { Topology } from '../../topology/topology.js';
import type { ReconcileRun } from '../reconcile-run.js';
import { jsonPatchOf, mergePatchOf, storesNull, type StatusChange } from './status-patch.js';
import { statusUpdate, type Report } from './status-update.js';

/** Changes the status, only if the object is still at the version of `live`. */
function send(client: ApiClient, kind: AnyKind, live: AnyObject, changes: readonly StatusChange[]): Promise<AnyObject> {
  return storesNull(changes)
    ? client.patchStatusBySteps(kind, live.metadata, jsonPatchOf(changes, live))
    : client.patchStatusAt(kind, live.metadata, live.metadata.resourceVersion, mergePatchOf(changes));
}

/** Writes a report to the primary's status, unless it is there already or the primary is gone. */
export async function writeStatus(
  run: ReconcileRun,
  topology: Topology,
  managers: readonly string[],
  report: Report,
): Promise<void> {
  const { effects, freshness, ownWrites } = run;
  // A timeout aborts the reconcile's signal, and still has to be reported.
  const client = run.cancellation.reason ? run.client.with({ signal: undefined }) : run.client;
  let sent: readonly StatusChange[] = [];
  // A JSON patch that no longer fits the object is refused with 422, before its version is looked at. Whether the
  // object has changed or the patch is at fault shows only when it is read again.
  const mayBeStale = (error: unknown): boolean => hasCode(error, 422) && storesNull(sent);
  await retryOnConflict(freshness.cachedPrimary(), {
    async write(live) {
      const { changes, crowdedOut } = statusUpdate(live, report, topology.status ?? {}, managers, new Date());
      if (crowdedOut.length > 0)
        effects.logFailure('warn', {}, `The maxItems of status.conditions leaves no room for ${crowdedOut.join(', ')}`);
      if (changes.length === 0) return;
      sent = changes;
      const written = await effects.write(
        () => send(client, topology.kind, live, changes),
        (after) => plannedUpdate(live, after),
      );
      ownWrites.markPrimaryAsEcho(live, written.value);
    },
    async reread(refused, error) {
      const live = await freshness.rereadPrimary();
      if (mayBeStale(error) && live && versionOf(live) === versionOf(refused)) throw error;
      return live;
    },
    isConflict: (error) => isStale(error) || mayBeStale(error),
    tries: 10,
  });
}
