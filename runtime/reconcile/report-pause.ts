import { messageOf } from '../kube/errors.js';
import type { RequeueDecision } from '../queue/work-queue.js';
import type { Topology } from '../topology/topology.js';
import type { ReconcileRun } from './reconcile-run.js';
import { pausedFlag } from './status/flags.js';
import { isRefusal } from './status/refused-status.js';
import { writeStatus } from './status/write-status.js';

/** Says in a paused primary's status that it is paused. The rest stays as the last reconcile left it. */
export async function reportPause(
  run: ReconcileRun,
  topology: Topology,
  managers: readonly string[],
): Promise<RequeueDecision> {
  try {
    await writeStatus(run, topology, managers, { seen: run.primary, raised: [pausedFlag], complete: false });
    return {};
  } catch (error) {
    run.effects.logFailure('warn', {}, `The status does not say that it is paused: ${messageOf(error)}`);
    return { retry: !isRefusal(error) };
  }
}
