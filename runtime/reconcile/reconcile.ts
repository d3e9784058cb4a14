import type { EventInput } from '../authoring/context.js';
import type { AnyModel } from '../authoring/definition.js';
import { badNumber } from '../authoring/numbers.js';
import { isTerminal } from '../authoring/outcome.js';
import type { Condition, Result } from '../authoring/reconciler.js';
import type { DependentRun } from '../dependents/dependent-run.js';
import { combine, messageOf } from '../kube/errors.js';
import type { RequeueDecision } from '../queue/work-queue.js';
import { needsStateToDetectOrphaning } from '../topology/topology.js';
import {
  errorsOf,
  notReadyReasonOf,
  reasonsOf,
  tearDown,
  type NotReadyReason,
  type NodeOutcomes,
} from '../workflow/workflow.js';
import { createContext } from './context.js';
import { AbandonedError } from './deadline.js';
import { recordIdentity } from './identity.js';
import { joinShard, writeFinalizer, writeStatus } from './primary-writes.js';
import type { ReconcileRun } from './reconcile-run.js';
import { knownOutcomes } from './skipped-workflow.js';
import { isRefusal, leastReport, withFieldNamed } from './status/refused-status.js';
import type { Report } from './status/status-update.js';

type AnyResult = Result<AnyModel['primary']>;

/** How a reconcile ended. */
export interface Ending extends RequeueDecision {
  readonly error?: unknown;
  /** What the primary's deletion waits for. */
  readonly waiting?: string | undefined;
  readonly outcomes?: NodeOutcomes | undefined;
}

/** What the author's code and the workflow came to, before any of it is reported. */
interface Finding {
  result?: AnyResult | void;
  outcomes?: NodeOutcomes | undefined;
  /** How the dependents are known to stand, if the workflow did not run. */
  known?: NodeOutcomes | undefined;
  notReady?: NotReadyReason | undefined;
  /** Set when there is no primary left to report on. */
  finished?: boolean;
  readonly errors: unknown[];
}

/** Reads the references. A failure fails a reconcile at once, but a deletion only if it asks for that reference. */
async function prepareReferences(run: ReconcileRun, lenient: boolean): Promise<void> {
  for (const [name, reference] of run.assembly.references) {
    try {
      run.references.set(name, await reference.prepare(run.primary, run.client));
    } catch (error) {
      if (!lenient) throw error;
      run.references.set(name, () => {
        throw error;
      });
    }
  }
}

async function reconcileLive(run: ReconcileRun, finding: Finding): Promise<void> {
  const { reconciler, needsFinalizer, state, inheritance, topology, nodes } = run.assembly;
  if (needsFinalizer && !(await writeFinalizer(run, true))) return void (finding.finished = true);
  if (run.primary.metadata.deletionTimestamp) return reconcileDeleted(run, finding);
  finding.notReady = await inheritance?.settle(run);
  if (finding.notReady) return;
  await joinShard(run);
  if (state) await run.state.maintain(needsStateToDetectOrphaning(topology));
  await prepareReferences(run, false);
  run.workflowOpen = true;
  try {
    finding.result = await reconciler.reconcile(run.primary, run.context);
  } finally {
    // A workflow that the author did not await must still end before the next reconcile begins.
    run.workflowOpen = false;
    finding.outcomes = await run.workflow;
    await recordIdentity(run);
  }
  if (finding.outcomes || nodes.length === 0) return;
  finding.known = await knownOutcomes(run);
  finding.notReady = finding.known
    ? notReadyReasonOf(finding.known)
    : { reason: 'WorkflowSkipped', message: 'The reconciler has not run the workflow yet' };
}

async function reconcileDeleted(run: ReconcileRun, finding: Finding): Promise<void> {
  const { reconciler, ownership, inheritance, formerState, topology, nodes } = run.assembly;
  const { finalizers = [] } = run.primary.metadata;
  if (!ownership.holds(run.primary)) return void (finding.finished = true);
  // A copy whose state nobody has confirmed has made nothing, and its cleanup could only hit the original's resources.
  const undecided = await inheritance?.settle(run);
  await joinShard(run);
  await prepareReferences(run, true);
  if (reconciler.cleanup && !run.plan && !undecided) {
    const unfinished = await reconciler.cleanup(run.primary, run.context);
    if (unfinished && ('waiting' in unfinished || unfinished.requeueAfter !== undefined)) {
      finding.result = unfinished;
      const message = 'waiting' in unfinished ? unfinished.waiting : 'Cleanup is not finished';
      finding.notReady = { reason: 'Deleting', message };
      return run.event(finding.notReady);
    }
  }
  // The garbage collector removes its `orphan` finalizer within moments, often before this reconcile sees it.
  const orphaned =
    finalizers.includes('orphan') || (needsStateToDetectOrphaning(topology) && (await run.state.wasOrphaned()));
  finding.outcomes = await tearDown<DependentRun>(nodes, run, orphaned ? 'orphaned' : 'deleted');
  const notReady = notReadyReasonOf(finding.outcomes);
  if (notReady) return void (finding.notReady = { ...notReady, reason: 'Deleting' });
  await formerState.release(run);
  await writeFinalizer(run, false);
  finding.finished = true;
}

/** Runs `onError`. It can still record Events after a timeout, unless it hangs in its turn. */
async function consultOnError(run: ReconcileRun, error: unknown): Promise<AnyResult | void> {
  const { reconciler } = run.assembly;
  if (!reconciler.onError) return;
  let abandoned = false;
  const event = (input: EventInput): void => void (abandoned || run.record(input));
  const context = Object.assign(createContext(run), { event });
  try {
    return await run.deadline.bound(Promise.resolve(reconciler.onError(error, run.primary, context)));
  } catch (secondary) {
    abandoned = secondary instanceof AbandonedError;
    const problem = abandoned ? 'it did not return in time' : messageOf(secondary);
    run.logFailure('error', { err: secondary }, `onError failed: ${problem}`);
  }
}

/** Takes a result's `requeueAfter`, and returns what is wrong with it. */
function takeRequeue(run: ReconcileRun, result: AnyResult | void): Error[] {
  if (!result || result.requeueAfter === undefined) return [];
  const error = badNumber('requeueAfter', result.requeueAfter, { least: 0 });
  if (!error) run.wakeWithin(result.requeueAfter);
  return error ? [error] : [];
}

function readyCondition(notReady: NotReadyReason | undefined, outcomes?: NodeOutcomes): Condition {
  return notReady
    ? { type: 'Ready', status: 'False', ...notReady }
    : { type: 'Ready', status: 'True', reason: 'Reconciled', message: outcomes && reasonsOf(outcomes, 'inactive') };
}

/** Writes the status, and returns the errors of the whole reconcile. */
async function report(run: ReconcileRun, finding: Finding): Promise<unknown[]> {
  const { result, outcomes, notReady } = finding;
  const { troubles, topology } = run.assembly;
  const thrown = [...finding.errors, ...takeRequeue(run, result)];
  const errors = [...thrown, ...(outcomes ? errorsOf(outcomes) : [])];
  const latest = outcomes ?? finding.known;
  if (latest && !run.primary.metadata.deletionTimestamp) troubles.update(run, latest);
  const failure = (all: unknown[]): NotReadyReason => ({ reason: 'ReconcileFailed', message: messageOf(combine(all)) });
  const inTime = !run.interruption;
  const amendment = errors.length > 0 ? await consultOnError(run, combine(errors)) : undefined;
  if (inTime && run.interruption === 'timeout') errors.push(run.signal.reason);
  if (run.interruption === 'stopped') return errors;
  errors.push(...takeRequeue(run, amendment));
  const seen = run.primary;
  const both = [result, amendment].flatMap((each) => (each ? [each] : []));
  const statuses = both.flatMap((x) => (x.status ? [x.status] : []));
  const full: Report = {
    seen,
    status: statuses.length > 1 ? { ...result?.status, ...amendment?.status } : statuses[0],
    conditions: both.some((x) => x.conditions) ? both.flatMap((x) => x.conditions ?? []) : undefined,
    ready: readyCondition(
      thrown.length > 0 ? failure(errors) : (notReady ?? (outcomes && notReadyReasonOf(outcomes))),
      outcomes,
    ),
    complete: thrown.length === 0 && !seen.metadata.deletionTimestamp && (!amendment?.status || !!result?.status),
  };
  try {
    await writeStatus(run, full);
  } catch (error) {
    errors.push(withFieldNamed(error, full));
    // The author's fields may be what cannot be written. `Ready` can still say so.
    if (both.length > 0 && isRefusal(error)) {
      const least = { ...leastReport(full, error, topology.status ?? {}), ready: readyCondition(failure(errors)) };
      await writeStatus(run, least).catch(() => undefined);
    }
  }
  return errors;
}

/** Runs the author's code and the workflow, for no longer than the deadline allows. */
async function find(run: ReconcileRun): Promise<Finding> {
  const finding: Finding = { errors: [] };
  try {
    await run.deadline.bound((run.primary.metadata.deletionTimestamp ? reconcileDeleted : reconcileLive)(run, finding));
  } catch (error) {
    finding.errors.push(error ?? new Error(String(error)));
    run.workflowOpen = false;
    if (error instanceof AbandonedError)
      run.logFailure('warn', {}, 'The reconcile ignores context.signal, and is left behind. Its writes are refused.');
  }
  // Code that returns early when its signal aborts has not done its work, and code that is left behind may yet change
  // the finding, so none of it counts.
  return run.interruption === 'timeout' && !finding.finished ? { errors: [run.signal.reason] } : finding;
}

/** Reconciles or cleans up one primary, reports on it, and says when to come back. */
export async function reconcile(run: ReconcileRun): Promise<Ending> {
  const finding = await find(run);
  const { outcomes } = finding;
  const cutShort = (): Ending | undefined => {
    if (finding.finished || run.interruption === 'gone') return { outcomes };
    if (run.interruption === 'stopped') return { retry: true };
    return run.superseded && !run.interruption ? { retry: true, superseded: true } : undefined;
  };
  const errors = cutShort() ? [] : await report(run, finding);
  const early = cutShort();
  if (early) return early;
  const waiting = finding.notReady?.reason === 'Deleting' ? finding.notReady.message : undefined;
  if (errors.length === 0) return { after: run.wakeAfter, outcomes, waiting };
  const error = combine(errors);
  const retry = !isTerminal(error);
  run.logFailure('error', { err: error, attempt: run.attempt + 1, retry }, `The reconcile failed: ${messageOf(error)}`);
  run.record({ type: 'Warning', reason: 'ReconcileFailed', message: messageOf(error) });
  // A retry's delay has to grow, so a requeue counts only where there is none.
  return { retry, after: retry ? undefined : run.wakeAfter, error, outcomes };
}
