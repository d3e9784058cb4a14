import type { AnyModel, ControllerDefinition } from '../authoring/definition.js';
import { generationChanged } from '../authoring/filters.js';
import type { Primary } from '../authoring/model.js';
import type { Change } from '../cache/cache.js';
import { noteLimit } from '../inspect/history.js';
import { messageOf } from '../kube/errors.js';
import { keyOf, parseKey, type AnyObject } from '../kube/object.js';
import { longestDelay } from '../kube/time.js';
import { WorkQueue, type Priority, type WorkItem, type RequeueDecision } from '../queue/work-queue.js';
import { ReconcileRun } from '../reconcile/reconcile-run.js';
import { reconcile, type Ending } from '../reconcile/reconcile.js';
import { account } from './accounting.js';
import { Assembly } from './assembly.js';
import type { Host } from './host.js';
import { settingsFor, type Settings } from './settings.js';
import { runSource } from './sources.js';
import { isPaused, passes, summaryOf, type Trigger } from './triggers.js';

/** How many reconciles in a row may be superseded before that is worth a warning. */
const supersededLimit = 10;

/** Turns changes into reconciles, for one kind of primary. */
export class Controller {
  readonly name: string;
  readonly assembly: Assembly;
  readonly queue: WorkQueue;
  readonly settings: Settings;
  readonly #sources: NonNullable<ControllerDefinition['parts']['sources']>;
  /** Why each waiting key is in the queue. */
  readonly #triggers = new Map<string, Trigger[]>();
  readonly #passes = new Map<string, ReconcileRun>();
  /** Keys that came up before their caches were filled. */
  readonly #parked = new Set<string>();
  #resync: NodeJS.Timeout | undefined;
  #sourcesEnded: Promise<unknown> = Promise.resolve();
  #startSources: (() => void) | undefined;
  #leadership: AbortController | undefined;

  constructor(definition: ControllerDefinition, host: Host) {
    this.name = definition.topology.name;
    this.#sources = definition.parts.sources ?? {};
    this.assembly = new Assembly(definition, host, {
      relation: (relation) => (key, change) => this.#relationChanged(relation, key, change),
      visit: (key) => this.queue.add(key, 'backlog'),
    });
    this.settings = settingsFor(this.name, this.assembly.reconciler.options, host.overrides);
    this.queue = new WorkQueue({
      ...this.settings,
      work: (key, item) => this.#work(key, item),
      onQueued: () => host.metrics.enqueued(this.name),
    });
    host.metrics.register(this.name);
    this.assembly.primaries.onChange((change) => this.#primaryChanged(change));
    for (const cache of new Set(this.assembly.caches.map((each) => each.cache))) {
      let missing: boolean | undefined;
      cache.onState(() => {
        if (missing !== undefined && missing !== cache.missing)
          this.triggerAll(`${cache.spec.kind.kind} CRD ${missing ? 'installed' : 'removed'}`);
        if (cache.synced()) missing = cache.missing;
        this.#cachesChanged();
      });
    }
  }

  /** How many keys anything is remembered about. It returns to zero when all primaries are at rest or gone. */
  get tracked(): number {
    return this.queue.size + this.#triggers.size + this.#passes.size + this.#parked.size;
  }

  /** Starts reconciling, and the sources once the caches are filled. */
  lead(): void {
    const leadership = (this.#leadership = new AbortController());
    this.#resync = setInterval(() => this.triggerAll('resync'), Math.min(this.settings.resync, longestDelay));
    this.#startSources = () => {
      this.#sourcesEnded = this.#sourcesEnded.then(() => this.#runSources(leadership.signal));
    };
    this.#cachesChanged();
    this.queue.resume();
  }

  /** Starts nothing more. Changes still queue up, for the next term. */
  standBy(): void {
    this.queue.pause();
    clearInterval(this.#resync);
    this.#startSources = undefined;
    this.#leadership?.abort();
    this.assembly.repeats.flush();
  }

  /** Aborts the reconciles in progress. */
  interrupt(): void {
    for (const run of this.#passes.values()) run.interrupt('stopped');
  }

  /** Ends for good, and resolves when the reconciles and sources have. */
  async close(): Promise<void> {
    this.standBy();
    await Promise.all([this.queue.close(), this.#sourcesEnded]);
    this.assembly.repeats.flush();
  }

  #runSources(signal: AbortSignal): Promise<unknown> {
    const { primaries, host, log, topology } = this.assembly;
    const runs = Object.entries(this.#sources).map(async ([relation, Code]) =>
      runSource(new Code(), {
        signal,
        services: host.services,
        log: log.child({ source: relation }),
        primaries: () => [...primaries.entries()].map(([, object]) => object as Primary<AnyModel>),
        trigger: (primary) => {
          const key = topology.kind.namespaced ? keyOf(primary) : primary.name;
          if (primaries.get(key)) this.#trigger(key, { relation, cause: 'source' }, 'fresh');
          return !!primaries.get(key);
        },
      }),
    );
    return Promise.all(runs).catch((error: unknown) =>
      log.error({ err: error }, `A source cannot start: ${messageOf(error)}`),
    );
  }

  #cachesChanged(): void {
    for (const key of this.#parked) {
      const fresh = this.#triggers.get(key)?.some(({ change }) => change && !change.initial);
      this.queue.add(key, fresh ? 'fresh' : 'backlog');
    }
    this.#parked.clear();
    if (!this.assembly.primaries.synced()) return;
    this.#startSources?.();
    this.#startSources = undefined;
  }

  #primaryChanged(change: Change): void {
    const { key, before, after } = change;
    const { reconciler, state, host, ownership } = this.assembly;
    if (before && before.metadata.uid !== after?.metadata.uid) {
      this.queue.forget(key);
      this.#triggers.delete(key);
      this.#parked.delete(key);
      this.#passes.get(key)?.interrupt('gone');
      host.history.forget(this.name, before.metadata.uid);
      this.assembly.troubles.forget(before.metadata.uid);
      host.events.forget(before.metadata.uid);
    }
    const filters = reconciler.options.filters ?? [generationChanged];
    const held = (object: AnyObject | undefined): boolean =>
      !!object?.metadata.finalizers?.includes(ownership.finalizer);
    // Whoever strips our finalizer, as `kubectl replace` does, would otherwise switch cleanup off unnoticed.
    const passed = passes(change, filters) || (held(before) && !held(after));
    // Cleanup may wait for anything on its primary, and no edit but one of the spec raises the generation.
    if (after && (passed || after.metadata.deletionTimestamp)) {
      this.#trigger(key, { change: summaryOf(change), unfiltered: !passed }, change.initial ? 'backlog' : 'fresh');
    }
    const { labelSelector, fieldSelector } = reconciler.options;
    if (!after && held(before) && !before!.metadata.deletionTimestamp && (labelSelector || fieldSelector)) {
      this.assembly.log.warn(
        { object: key },
        'It is no longer watched, and keeps its finalizer. To be cleaned up, it has to match again.',
      );
    }
    if ((!after || (held(before) && !held(after))) && state?.has(key)) this.queue.add(key, 'backlog');
  }

  #relationChanged(relation: string, key: string, change: Change): void {
    const { primaries, reconciler } = this.assembly;
    const filter = reconciler.options.relationFilters?.[relation];
    if (!primaries.get(key) || (filter && !passes(change, [filter]))) return;
    if (change.initial && this.#triggers.has(key)) return;
    this.#trigger(key, { relation, change: summaryOf(change) }, change.initial ? 'backlog' : 'fresh');
  }

  /** Has every primary reconciled, after any fresh changes. */
  triggerAll(cause: string): void {
    for (const [key] of this.assembly.primaries.entries()) this.#trigger(key, { cause }, 'backlog');
  }

  #trigger(key: string, trigger: Trigger, priority: Priority): void {
    // An event can overtake the response to the write that caused it, so it is judged only when the reconcile ends.
    const run = this.#passes.get(key);
    if (run) return void run.deferred.push(trigger);
    const triggers = this.#triggers.get(key);
    if (!triggers) this.#triggers.set(key, [trigger]);
    else if (triggers.length <= noteLimit) triggers.push(trigger);
    this.queue.add(key, priority);
  }

  async #work(key: string, item: WorkItem): Promise<RequeueDecision> {
    const { primaries, state, client, topology, host, repeats } = this.assembly;
    const target = parseKey(key);
    const filled = (): boolean => {
      const ready = this.assembly.ready(target.namespace);
      if (!ready && primaries.covers(target.namespace)) this.#parked.add(key);
      return ready;
    };
    if (!filled()) return {};
    host.metrics.dequeued(this.name, item.waited);
    try {
      if (state) await state.sweep(key, client);
      // The failure may have been a write that landed without an answer, of which the cache knows nothing yet.
      if (item.attempt > 0) await client.get(topology.kind, target);
    } catch (error) {
      if (!this.#leadership?.signal.aborted) repeats.write('warn', { object: key }, messageOf(error));
      return { retry: true };
    }
    if (this.#leadership?.signal.aborted) return { retry: true };
    if (!filled()) return {};
    const primary = primaries.get(key);
    const triggers = this.#triggers.get(key) ?? [{ cause: item.retries > 0 ? 'retry' : 'requeue' }];
    this.#triggers.delete(key);
    // A visit for the sake of state, added during the sweep, must not be absorbed.
    if (primary && !primary.metadata.deletionTimestamp && !state) item.begin();
    if (!primary || (isPaused(primary) && !primary.metadata.deletionTimestamp)) return {};
    return this.#reconcile(key, primary, triggers, item);
  }

  async #reconcile(key: string, primary: AnyObject, triggers: Trigger[], item: WorkItem): Promise<RequeueDecision> {
    const run = new ReconcileRun(this.assembly, primary, item.attempt, false);
    run.limitTo(this.settings.timeout);
    // Code that ignores the signal keeps its own primary waiting for a moment, and no other.
    run.signal.addEventListener('abort', () => item.release());
    this.#passes.set(key, run);
    const started = performance.now();
    const ending = await reconcile(run).catch((error: unknown): Ending => {
      run.logFailure('error', { err: error }, `The reconcile's result cannot be handled: ${messageOf(error)}`);
      return { retry: true, error };
    });
    run.deadline.clear();
    if (ending.superseded && item.retries - item.attempt >= supersededLimit)
      run.logFailure('warn', {}, 'Reconciles keep being superseded: the server never has what the cache shows');
    await account(run, triggers, ending, performance.now() - started);
    this.#passes.delete(key);
    if (this.assembly.primaries.get(key)) {
      for (const trigger of run.unseenTriggers(!!ending.retry && !!ending.error)) this.#trigger(key, trigger, 'fresh');
    }
    return ending;
  }
}
