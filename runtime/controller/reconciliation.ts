import { combine, messageOf } from '../api/errors.js';
import { hasCode } from '../client/errors.js';
import type { Pass } from '../dependents/pass.js';
import type { AnyModel } from '../model/definition.js';
import { isTerminal } from '../model/outcome.js';
import type { Condition, Result } from '../model/reconciler.js';
import { needsWitness } from '../model/topology.js';
import type { Verdict } from '../queue/work-queue.js';
import { errorsOf, holdupOf, reasonsOf, tearDown, type Holdup, type NodeOutcomes } from '../workflow/workflow.js';
import { recordIdentity } from './identity.js';
import { joinShard, writeFinalizer, writeStatus } from './primary-writes.js';
import type { ReconcilePass } from './reconcile-pass.js';

type AnyResult = Result<AnyModel['primary']>;

/** How a reconcile ended. */
export interface Ending extends Verdict {
  readonly error?: unknown;
  /** What the primary's deletion waits for. */
  readonly waiting?: string | undefined;
  readonly outcomes?: NodeOutcomes | undefined;
}

/** What the author's code and the workflow came to, before any of it is reported. */
interface Finding {
  result?: AnyResult | void;
  outcomes?: NodeOutcomes | undefined;
  holdup?: Holdup | undefined;
  /** Set when there is no primary left to report on. */
  finished?: boolean;
  readonly errors: unknown[];
}

/** Reads the references. A failure fails a reconcile at once, but a deletion only if it asks for that reference. */
async function prepareReferences(pass: ReconcilePass, lenient: boolean): Promise<void> {
  for (const [name, reference] of pass.assembly.references) {
    try {
      pass.references.set(name, await reference.prepare(pass.primary, pass.client));
    } catch (error) {
      if (!lenient) throw error;
      pass.references.set(name, () => {
        throw error;
      });
    }
  }
}

async function reconcileLive(pass: ReconcilePass, finding: Finding): Promise<void> {
  const { reconciler, needsFinalizer, state, inheritance, topology, nodes } = pass.assembly;
  if (needsFinalizer && !(await writeFinalizer(pass, true))) return void (finding.finished = true);
  if (pass.primary.metadata.deletionTimestamp) return reconcileDeleted(pass, finding);
  finding.holdup = await inheritance?.settle(pass);
  if (finding.holdup) return;
  await joinShard(pass);
  if (state) await pass.state.maintain(needsWitness(topology));
  await prepareReferences(pass, false);
  pass.workflowOpen = true;
  try {
    finding.result = await reconciler.reconcile(pass.primary, pass.context);
  } finally {
    // A workflow that the author did not await must still end before the next reconcile begins.
    pass.workflowOpen = false;
    finding.outcomes = await pass.workflow;
    await recordIdentity(pass);
  }
  if (!finding.outcomes && nodes.length > 0) {
    finding.holdup = { reason: 'WorkflowSkipped', message: 'The reconciler did not run the workflow' };
  }
}

async function reconcileDeleted(pass: ReconcilePass, finding: Finding): Promise<void> {
  const { reconciler, tracking, inheritance, formerState, topology, nodes } = pass.assembly;
  const { finalizers = [] } = pass.primary.metadata;
  if (!tracking.holds(pass.primary)) return void (finding.finished = true);
  // A copy whose state nobody has confirmed has made nothing, and its cleanup could only hit the original's resources.
  const undecided = await inheritance?.settle(pass);
  await joinShard(pass);
  await prepareReferences(pass, true);
  if (reconciler.cleanup && !pass.plan && !undecided) {
    const unfinished = await reconciler.cleanup(pass.primary, pass.context);
    if (unfinished && ('waiting' in unfinished || unfinished.requeueAfter !== undefined)) {
      finding.result = unfinished;
      const message = 'waiting' in unfinished ? unfinished.waiting : 'Cleanup is not finished';
      finding.holdup = { reason: 'Deleting', message };
      return pass.event(finding.holdup);
    }
  }
  // The garbage collector removes its `orphan` finalizer within moments, often before this reconcile sees it.
  const orphaned = finalizers.includes('orphan') || (needsWitness(topology) && (await pass.state.wasOrphaned()));
  finding.outcomes = await tearDown<Pass>(nodes, pass, orphaned ? 'orphaned' : 'deleted');
  const holdup = holdupOf(finding.outcomes);
  if (holdup) return void (finding.holdup = { ...holdup, reason: 'Deleting' });
  await formerState.release(pass);
  await writeFinalizer(pass, false);
  finding.finished = true;
}

async function consultOnError(pass: ReconcilePass, error: unknown): Promise<AnyResult | void> {
  try {
    return await pass.assembly.reconciler.onError?.(error, pass.primary, pass.context);
  } catch (secondary) {
    pass.log.error({ err: secondary }, `onError failed: ${messageOf(secondary)}`);
  }
}

function readyCondition(holdup: Holdup | undefined, outcomes?: NodeOutcomes): Condition {
  return holdup
    ? { type: 'Ready', status: 'False', ...holdup }
    : { type: 'Ready', status: 'True', reason: 'Reconciled', message: outcomes && reasonsOf(outcomes, 'inactive') };
}

/** Writes the status, and returns the errors of the whole reconcile. */
async function report(pass: ReconcilePass, { result, outcomes, holdup, errors: thrown }: Finding): Promise<unknown[]> {
  const errors = [...thrown, ...(outcomes ? errorsOf(outcomes) : [])];
  const failure = (all: unknown[]): Holdup => ({ reason: 'ReconcileFailed', message: messageOf(combine(all)) });
  const amendment = errors.length > 0 ? await consultOnError(pass, combine(errors)) : undefined;
  const seen = pass.primary;
  const both = [result, amendment].flatMap((each) => (each ? [each] : []));
  for (const { requeueAfter } of both) if (requeueAfter !== undefined) pass.wakeWithin(requeueAfter);
  try {
    await writeStatus(pass, {
      seen,
      status: both.some((x) => x.status) ? { ...result?.status, ...amendment?.status } : undefined,
      conditions: both.some((x) => x.conditions) ? both.flatMap((x) => x.conditions ?? []) : undefined,
      ready: readyCondition(
        thrown.length > 0 ? failure(errors) : (holdup ?? (outcomes && holdupOf(outcomes))),
        outcomes,
      ),
      complete: thrown.length === 0 && !seen.metadata.deletionTimestamp && (!amendment?.status || !!result?.status),
    });
  } catch (error) {
    errors.push(error);
    // The author's fields may be what the server refuses. `Ready` can still say so.
    if (both.length > 0 && hasCode(error, 422))
      await writeStatus(pass, { seen, ready: readyCondition(failure(errors)), complete: false }).catch(() => undefined);
  }
  return errors;
}

/** Reconciles or cleans up one primary, reports on it, and says when to come back. */
export async function reconcile(pass: ReconcilePass): Promise<Ending> {
  const finding: Finding = { errors: [] };
  try {
    await (pass.primary.metadata.deletionTimestamp ? reconcileDeleted : reconcileLive)(pass, finding);
  } catch (error) {
    finding.errors.push(error ?? new Error(String(error)));
  }
  const { outcomes } = finding;
  const cutShort = (): Ending | undefined => {
    if (finding.finished || pass.interruption === 'gone') return { outcomes };
    return pass.interruption === 'stopped' || pass.superseded ? { retry: true } : undefined;
  };
  // Code that returns early when its signal aborts has not done its work.
  if (pass.interruption === 'timeout') finding.errors.splice(0, Infinity, pass.signal.reason);
  const errors = cutShort() ? [] : await report(pass, finding);
  const early = cutShort();
  if (early) return early;
  const waiting = finding.holdup?.reason === 'Deleting' ? finding.holdup.message : undefined;
  if (errors.length === 0) return { after: pass.wakeAfter, outcomes, waiting };
  const error = combine(errors);
  const retry = !isTerminal(error);
  if (!pass.plan)
    pass.log.error({ err: error, attempt: pass.attempt + 1, retry }, `The reconcile failed: ${messageOf(error)}`);
  pass.event({ type: 'Warning', reason: 'ReconcileFailed', message: messageOf(error) });
  // A retry's delay has to grow, so a requeue counts only where there is none.
  return { retry, after: retry ? undefined : pass.wakeAfter, error, outcomes };
}
