import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { DependentContext, EventInput, ReconcilerContext } from '../authoring/context.js';
import type { AnyModel } from '../authoring/definition.js';
import type { ApiClient, Write } from '../client/api-client.js';
import type { Assembly } from '../controller/assembly.js';
import { isPaused, type Trigger } from '../controller/triggers.js';
import type { Loss } from '../dependents/dependent-node.js';
import type { DependentRun, PlannedChange } from '../dependents/dependent-run.js';
import { sameContent } from '../kube/content.js';
import { jsonEqual } from '../kube/json.js';
import { describe } from '../kube/kind.js';
import { keyOf, versionOf, type AnyObject } from '../kube/object.js';
import type { DriftedField } from '../ownership/field-ownership.js';
import { restoreOf, type Restore } from '../ownership/restore.js';
import type { Resolved } from '../relations/reference.js';
import { StateDocument } from '../state/state-document.js';
import type { Logger } from '../telemetry/log.js';
import { excuseSuperseded, SupersededError } from '../workflow/superseded.js';
import { runWorkflow, type NodeOutcomes } from '../workflow/workflow.js';
import { createContext } from './context.js';
import { Deadline } from './deadline.js';

/** Why a reconcile was cut short. */
export type Interruption = 'timeout' | 'gone' | 'stopped';

const interruptions: Record<Interruption, string> = {
  timeout: 'The reconcile timed out',
  gone: 'The primary is gone',
  stopped: 'The operator stopped or lost leadership',
};

/** All that belongs to one reconcile of one primary: what it may use, and what it has seen and written. */
export class ReconcileRun implements DependentRun {
  readonly assembly: Assembly;
  readonly id: string = randomUUID();
  readonly attempt: number;
  readonly client: ApiClient;
  readonly context: ReconcilerContext<AnyModel>;
  readonly plan: PlannedChange[] | undefined;
  readonly journal: string[] = [];
  /** Triggers that arrived during this reconcile. */
  readonly deferred: Trigger[] = [];
  readonly references = new Map<string, () => Resolved>();
  /** The dependents that the author read through `context.get`, and so may have seen before we wrote them. */
  readonly read = new Set<string>();
  readonly restore: Restore | undefined;
  /** What `context.lost` has found, by dependent. */
  readonly losses = new Map<string, ReadonlyMap<string, Loss>>();
  readonly deadline: Deadline = new Deadline();
  primary: AnyObject;
  keepsData = false;

  /** The last run of the workflow. */
  workflow: Promise<NodeOutcomes> | undefined;
  /** Whether `context.workflow` may be called now. */
  workflowOpen = false;
  wakeAfter: number | undefined;
  interruption: Interruption | undefined;
  superseded = false;
  /** Whether the loss of a dependent has had this reconcile delete its primary. */
  deletedPrimary = false;
  readonly #abort = new AbortController();
  readonly #seen = new Set<string>();
  /** The versions that this reconcile's writes returned. */
  readonly #written = new Set<string>();
  #values: object = {};
  #state: StateDocument | undefined;
  #confirmation: Promise<void> | undefined;
  #log: Logger | undefined;

  constructor(assembly: Assembly, primary: AnyObject, attempt: number, dryRun: boolean) {
    this.assembly = assembly;
    this.primary = primary;
    this.attempt = attempt;
    this.restore = restoreOf(primary, assembly.ownership, assembly.restoreWait);
    this.plan = dryRun ? [] : undefined;
    setMaxListeners(0, this.signal);
    this.client = assembly.client.with({
      signal: this.signal,
      namespace: primary.metadata.namespace ?? assembly.host.ownNamespace,
      onWrite: (write) => this.wrote(write),
      dryRun,
    });
    this.context = createContext(this);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  get log(): Logger {
    return (this.#log ??= this.assembly.log.child({ object: keyOf(this.primary.metadata), reconcileId: this.id }));
  }

  get state(): StateDocument {
    const { state, topology } = this.assembly;
    if (!state) throw new Error(`${topology.name} has no state. Set "state: configMap" on it in operator.yaml.`);
    return (this.#state ??= new StateDocument(state, this.primary, this.client, !!this.plan));
  }

  interrupt(why: Interruption): void {
    if (this.interruption !== 'gone') this.interruption = why;
    this.#abort.abort(new Error(interruptions[why]));
    // The name may already belong to a new primary. After a stop, the session decides how long to wait.
    if (why === 'gone') this.deadline.expire();
    if (why === 'stopped') this.deadline.unref();
  }

  /** Interrupts this reconcile if it takes longer than this many milliseconds. */
  limitTo(ms: number): void {
    this.deadline.start(ms, () => this.interruption ?? this.interrupt('timeout'));
  }

  /** Records an Event, unless this reconcile was cut short: code that runs on after that has no say. */
  event(event: EventInput): void {
    if (!this.signal.aborted) this.record(event);
  }

  /** Records an Event about how this reconcile ended, even if it was cut short. */
  record(event: EventInput): void {
    if (!this.plan) this.assembly.host.events.record(this.primary, event);
  }

  /** Logs what may go wrong for many primaries and on every retry, so that repeats are summed up. */
  logFailure(level: 'warn' | 'error', fields: object, message: string): void {
    const about = { object: keyOf(this.primary.metadata), reconcileId: this.id };
    if (!this.plan) this.assembly.repeats.write(level, { ...about, ...fields }, message);
  }

  /** Runs the workflow, after any run that is still in progress. */
  runWorkflow(values: object): Promise<NodeOutcomes> {
    if (!this.workflowOpen) throw new Error('context.workflow() can be called only while reconcile() runs');
    const run = (): Promise<NodeOutcomes> => {
      this.#values = values;
      return runWorkflow<DependentRun>(this.assembly.nodes, (name) => this.references.get(name)!(), this).then(
        excuseSuperseded,
      );
    };
    return (this.workflow = this.workflow ? this.workflow.then(run) : run());
  }

  contextWith(current: () => Promise<unknown>): DependentContext<AnyModel, string> {
    return Object.assign(createContext(this), { values: this.#values, current });
  }

  wrote({ verb, kind, key, object }: Write): void {
    this.journal.push(`${verb} ${describe(kind, key)}`);
    if (object) this.#written.add(versionOf(object));
  }

  saw(relation: string | undefined, version: string): void {
    if (relation === undefined || !this.read.has(relation)) this.#seen.add(`${relation ?? ''} ${version}`);
  }

  /**
   * The deferred triggers that call for another reconcile. If a retry is due anyway, none of our own writes does:
   * a reconciler that writes and then throws would otherwise never back off.
   */
  unseenTriggers(retrying: boolean): Trigger[] {
    return this.deferred.filter(({ relation, change, unfiltered }) => {
      if (!change || change.reread) return true;
      if (this.#seen.has(`${relation ?? ''} ${change.version}`)) return false;
      if (!this.#written.has(change.version)) return true;
      // The answer to an author's write can carry someone else's edit, which must not wait for the retry.
      if (!relation && change.edited) return true;
      // A cleanup that stamps the time on its primary, and waits, must not wake itself for ever.
      return !retrying && (!unfiltered || change.remarked);
    });
  }

  confirmPrimary(): Promise<void> {
    // Only callers at the same moment share an answer: an old one would say nothing of now.
    return (this.#confirmation ??= this.#confirm().finally(() => (this.#confirmation = undefined)));
  }

  supersede(): never {
    this.superseded = true;
    throw new SupersededError();
  }

  async deletePrimary(reason: string): Promise<void> {
    // A reconciler that skips the workflow has chosen to deal with a loss itself.
    if (!this.workflow) return;
    const { kind } = this.assembly.topology;
    const message = `Deleting ${describe(kind, this.primary.metadata)}, because ${reason}`;
    await this.confirmPrimary();
    this.plan?.push({ action: 'delete', kind: kind.kind, object: keyOf(this.primary.metadata), fields: [] });
    this.deletedPrimary = true;
    if (!this.plan) this.log.warn(message);
    this.event({ type: 'Warning', reason: 'DependentLost', message });
    await this.client.delete(kind, this.primary.metadata);
  }

  wakeWithin(ms: number): void {
    this.wakeAfter = Math.min(ms, this.wakeAfter ?? Infinity);
  }

  drifted(relation: string, object: AnyObject, drifted: DriftedField): Promise<void> {
    return this.assembly.loops.drifted(this.primary, this.assembly.kindOf(relation)!, object, drifted);
  }

  /** Reads the primary from the server, and tells the cache if it is gone. */
  async rereadPrimary(): Promise<AnyObject | undefined> {
    const { metadata } = this.primary;
    const live = await this.client.with({ signal: undefined }).get(this.assembly.topology.kind, metadata);
    if (live?.metadata.uid === metadata.uid) return live;
    this.assembly.primaries.observeDeletion(metadata, metadata.uid);
    return undefined;
  }

  async #confirm(): Promise<void> {
    const live = await this.rereadPrimary();
    if (!live || live.metadata.deletionTimestamp || !this.assembly.primaries.matches(live)) this.supersede();
    const { generation, labels, annotations } = this.primary.metadata;
    const ours = versionOf(live) === versionOf(this.primary) || this.#written.has(versionOf(live));
    const alike =
      generation !== undefined && jsonEqual([labels, annotations], [live.metadata.labels, live.metadata.annotations]);
    if (live.metadata.generation !== generation || isPaused(live) || !(ours || alike)) this.supersede();
    // Just after a CRD gains a field, an old watch still prunes it: equal versions do not prove equal content. The
    // cache has taken in the answer, and its copy has been through the same transform as the one that we saw.
    const cached = this.assembly.primaries.get(keyOf(live.metadata));
    if (!sameContent(cached && versionOf(cached) === versionOf(live) ? cached : live, this.primary)) this.supersede();
  }
}
