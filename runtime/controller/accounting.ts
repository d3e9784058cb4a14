import { noteLimit, type ReconcileNote } from '../inspect/history.js';
import { messageOf } from '../kube/errors.js';
import { keyOf } from '../kube/object.js';
import type { ReconcileRun } from '../reconcile/reconcile-run.js';
import type { Ending } from '../reconcile/reconcile.js';
import type { ReconcileResult } from '../telemetry/metrics.js';
import { noteOf, type Trigger } from './triggers.js';

function resultOf({ error, retry, superseded, after }: Ending): ReconcileResult {
  if (error) return 'error';
  if (retry) return superseded ? 'superseded' : 'interrupted';
  return after === undefined ? 'success' : 'requeue_after';
}

/** Puts a reconcile that has ended into the metrics and the history, and looks for a hot loop. */
export async function account(
  run: ReconcileRun,
  triggers: readonly Trigger[],
  ending: Ending,
  durationMs: number,
): Promise<void> {
  const { assembly, journal, primary } = run;
  const { host, loops, topology } = assembly;
  const { error, outcomes, retry, waiting } = ending;
  const result = resultOf(ending);
  host.metrics.reconciled(topology.name, result, durationMs, !retry);
  if (error && run.interruption === 'timeout') host.metrics.timedOut(topology.name);
  const mayRemain = (name: string): boolean =>
    !!primary.metadata.deletionTimestamp &&
    topology.cleanup !== 'ordered' &&
    assembly.nodes.some((node) => node.name === name && !node.spec.external);
  const note: ReconcileNote = {
    id: run.id,
    result,
    startedAt: Date.now() - Math.round(durationMs),
    durationMs: Math.round(durationMs),
    triggers: triggers.slice(0, noteLimit).map(noteOf),
    writes: journal.slice(0, noteLimit),
    truncated: triggers.length > noteLimit || journal.length > noteLimit,
    nodes:
      outcomes &&
      [...outcomes].map(([name, x]) => ({
        name,
        state: x.state,
        reason: 'reason' in x ? x.reason.slice(0, 500) : mayRemain(name) ? 'or left to garbage collection' : undefined,
      })),
    waiting: waiting?.slice(0, 500),
    error: error ? messageOf(error).slice(0, 1000) : undefined,
  };
  if (run.interruption !== 'gone') host.history.add(topology.name, primary.metadata.uid, note);
  host.onReconcile?.(topology.name, keyOf(primary.metadata), note);
  await loops.reconciled(primary, note, triggers, ({ relation }) => assembly.kindOf(relation));
}
