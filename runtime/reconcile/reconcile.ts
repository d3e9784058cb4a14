import type { EventInput } from '../authoring/context.js';
import type { AnyModel } from '../authoring/definition.js';
import { badNumber } from '../authoring/numbers.js';
import { isTerminal } from '../authoring/outcome.js';
import type { Condition, Result } from '../authoring/reconciler.js';
import type { Pass } from '../dependents/dependent-run.js';
import { combine, messageOf } from '../kube/errors.js';
import type { Verdict } from '../queue/work-queue.js';
import { needsWitness } from '../topology/topology.js';
import { errorsOf, holdupOf, reasonsOf, tearDown, type Holdup, type NodeOutcomes } from '../workflow/workflow.js';
import { createContext } from './context.js';
import { AbandonedError } from './deadline.js';
import { recordIdentity } from './identity.js';
import { joinShard, writeFinalizer, writeStatus } from './primary-writes.js';
import type { ReconcilePass } from './reconcile-run.js';
import { knownOutcomes } from './skipped-workflow.js';
import { isRefusal, leastReport, withFieldNamed } from './status/refused-status.js';
import type { Report } from './status/status-update.js';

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
  /** How the dependents are known to stand, if the workflow did not run. */
  known?: NodeOutcomes | undefined;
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
  if (finding.outcomes || nodes.length === 0) return;
  finding.known = await knownOutcomes(pass);
  finding.holdup = finding.known
    ? holdupOf(finding.known)
    : { reason: 'WorkflowSkipped', message: 'The reconciler has not run the workflow yet' };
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

/** Runs `onError`. It can still record Events after a timeout, unless it hangs in its turn. */
async function consultOnError(pass: ReconcilePass, error: unknown): Promise<AnyResult | void> {
  const { reconciler } = pass.assembly;
  if (!reconciler.onError) return;
  let abandoned = false;
  const event = (input: EventInput): void => void (abandoned || pass.record(input));
  const context = Object.assign(createContext(pass), { event });
  try {
    return await pass.deadline.bound(Promise.resolve(reconciler.onError(error, pass.primary, context)));
  } catch (secondary) {
    abandoned = secondary instanceof AbandonedError;
    const problem = abandoned ? 'it did not return in time' : messageOf(secondary);
    pass.logFailure('error', { err: secondary }, `onError failed: ${problem}`);
  }
}

/** Takes a result's `requeueAfter`, and returns what is wrong with it. */
function takeRequeue(pass: ReconcilePass, result: AnyResult | void): Error[] {
  if (!result || result.requeueAfter === undefined) return [];
  const error = badNumber('requeueAfter', result.requeueAfter, { least: 0 });
  if (!error) pass.wakeWithin(result.requeueAfter);
  return error ? [error] : [];
}

function readyCondition(holdup: Holdup | undefined, outcomes?: NodeOutcomes): Condition {
  return holdup
    ? { type: 'Ready', status: 'False', ...holdup }
    : { type: 'Ready', status: 'True', reason: 'Reconciled', message: outcomes && reasonsOf(outcomes, 'inactive') };
}

/** Writes the status, and returns the errors of the whole reconcile. */
async function report(pass: ReconcilePass, finding: Finding): Promise<unknown[]> {
  const { result, outcomes, holdup } = finding;
  const { troubles, topology } = pass.assembly;
  const thrown = [...finding.errors, ...takeRequeue(pass, result)];
  const errors = [...thrown, ...(outcomes ? errorsOf(outcomes) : [])];
  const latest = outcomes ?? finding.known;
  if (latest && !pass.primary.metadata.deletionTimestamp) troubles.update(pass, latest);
  const failure = (all: unknown[]): Holdup => ({ reason: 'ReconcileFailed', message: messageOf(combine(all)) });
  const inTime = !pass.interruption;
  const amendment = errors.length > 0 ? await consultOnError(pass, combine(errors)) : undefined;
  if (inTime && pass.interruption === 'timeout') errors.push(pass.signal.reason);
  if (pass.interruption === 'stopped') return errors;
  errors.push(...takeRequeue(pass, amendment));
  const seen = pass.primary;
  const both = [result, amendment].flatMap((each) => (each ? [each] : []));
  const statuses = both.flatMap((x) => (x.status ? [x.status] : []));
  const full: Report = {
    seen,
    status: statuses.length > 1 ? { ...result?.status, ...amendment?.status } : statuses[0],
    conditions: both.some((x) => x.conditions) ? both.flatMap((x) => x.conditions ?? []) : undefined,
    ready: readyCondition(thrown.length > 0 ? failure(errors) : (holdup ?? (outcomes && holdupOf(outcomes))), outcomes),
    complete: thrown.length === 0 && !seen.metadata.deletionTimestamp && (!amendment?.status || !!result?.status),
  };
  try {
    await writeStatus(pass, full);
  } catch (error) {
    errors.push(withFieldNamed(error, full));
    // The author's fields may be what cannot be written. `Ready` can still say so.
    if (both.length > 0 && isRefusal(error)) {
      const least = { ...leastReport(full, error, topology.status ?? {}), ready: readyCondition(failure(errors)) };
      await writeStatus(pass, least).catch(() => undefined);
    }
  }
  return errors;
}

/** Runs the author's code and the workflow, for no longer than the deadline allows. */
async function find(pass: ReconcilePass): Promise<Finding> {
  const finding: Finding = { errors: [] };
  try {
    await pass.deadline.bound(
      (pass.primary.metadata.deletionTimestamp ? reconcileDeleted : reconcileLive)(pass, finding),
    );
  } catch (error) {
    finding.errors.push(error ?? new Error(String(error)));
    pass.workflowOpen = false;
    if (error instanceof AbandonedError)
      pass.logFailure('warn', {}, 'The reconcile ignores context.signal, and is left behind. Its writes are refused.');
  }
  // Code that returns early when its signal aborts has not done its work, and code that is left behind may yet change
  // the finding, so none of it counts.
  return pass.interruption === 'timeout' && !finding.finished ? { errors: [pass.signal.reason] } : finding;
}

/** Reconciles or cleans up one primary, reports on it, and says when to come back. */
export async function reconcile(pass: ReconcilePass): Promise<Ending> {
  const finding = await find(pass);
  const { outcomes } = finding;
  const cutShort = (): Ending | undefined => {
    if (finding.finished || pass.interruption === 'gone') return { outcomes };
    if (pass.interruption === 'stopped') return { retry: true };
    return pass.superseded && !pass.interruption ? { retry: true, superseded: true } : undefined;
  };
  const errors = cutShort() ? [] : await report(pass, finding);
  const early = cutShort();
  if (early) return early;
  const waiting = finding.holdup?.reason === 'Deleting' ? finding.holdup.message : undefined;
  if (errors.length === 0) return { after: pass.wakeAfter, outcomes, waiting };
  const error = combine(errors);
  const retry = !isTerminal(error);
  pass.logFailure(
    'error',
    { err: error, attempt: pass.attempt + 1, retry },
    `The reconcile failed: ${messageOf(error)}`,
  );
  pass.record({ type: 'Warning', reason: 'ReconcileFailed', message: messageOf(error) });
  // A retry's delay has to grow, so a requeue counts only where there is none.
  return { retry, after: retry ? undefined : pass.wakeAfter, error, outcomes };
}
