import { ApiError, hasCode } from '../client/errors.js';
import { latestVersion, list, watch, type Collection, type WatchEvent } from '../client/list-watch.js';
import type { Transport } from '../client/transport.js';
import { messageOf } from '../kube/errors.js';
import { groupOf } from '../kube/kind.js';
import { isLater } from '../kube/object.js';
import { backoffDelay, sleep } from '../kube/time.js';
import type { Logger } from '../telemetry/log.js';
import { Pacer } from './pacer.js';
import { ResumePoint } from './resume-point.js';
import type { Store } from './store.js';
import { everywhere, Stores, type StoresOptions } from './stores.js';

/** What an informer works with. */
export interface InformerOptions extends StoresOptions {
  readonly transport: Transport;
  /** Shared by all informers of one operator. */
  readonly pacer?: Pacer;
  readonly log: Logger;
  /** The shortest life of a watch, in milliseconds. Each lives up to twice as long. */
  readonly watchTimeout: number;
  /** Whether a missing CRD counts as an empty list. */
  readonly isOptional: () => boolean;
  /** Called when a store's first list is in, when it has caught up, and when the CRD comes or goes. */
  readonly onState: () => void;
  /** Hears of a 403 before it is reported, and may stop the informer. True has it try again at once instead. */
  readonly onForbidden?: (() => Promise<boolean>) | undefined;
}

class RewoundError extends Error {}
class ReplacedError extends Error {}

const backoff = { initial: 250, max: 10_000 };

/** With more new namespaces than this, one list of all is cheaper than one of each. */
const mostListedSingly = 20;

/** Keeps stores equal to one collection on the server: list, watch, and list again when the watch cannot resume. */
export class Informer {
  readonly stores: Stores;
  /** Whether the kind's CRD is missing. */
  missing = false;
  /** Why the stores may be behind. */
  problem: string | undefined;
  readonly #collection: Collection;
  readonly #options: InformerOptions & { readonly pacer: Pacer };
  readonly #stop = new AbortController();
  /** Only for a kind that may be a custom resource, as any whose group has a dot may. */
  readonly #resumePoint: ResumePoint | undefined;
  /** Ends the watch or the pause that is under way. */
  #interrupt: AbortController | undefined;
  /** Ends the listing of new namespaces that is under way. */
  #filling: AbortController | undefined;
  /** `check` is a watch that also makes sure that the server has not gone back in time. */
  #step: 'list' | 'watch' | 'check' = 'list';
  /** The resource version up to which the collection has been read. */
  #position = '0';
  #listed = false;
  /** How often it has been asked to catch up, and the last of those times for which it has. */
  readonly #catchUps = { asked: 0, done: 0 };

  /** `namespaces` are those of the collection whose objects are kept. */
  constructor(collection: Collection, options: InformerOptions, namespaces: readonly string[] = [everywhere]) {
    this.#collection = collection;
    this.#options = { pacer: new Pacer(), ...options };
    this.#resumePoint = groupOf(collection.kind).includes('.') ? new ResumePoint() : undefined;
    this.stores = new Stores(options);
    for (const namespace of namespaces) this.stores.add(namespace);
    void this.#run();
  }

  /** The one store of an informer that keeps its whole collection. */
  get store(): Store {
    return this.stores.storeFor(everywhere)!;
  }

  stop(): void {
    this.#stop.abort();
    this.#interrupt?.abort();
    this.#filling?.abort();
  }

  /** Keeps the objects of more namespaces from now on. */
  add(namespaces: readonly string[]): void {
    for (const namespace of namespaces) this.stores.add(namespace);
    if (this.missing) this.#empty();
    else void this.#fill();
  }

  /** Whether the filled stores hold all that was written before the last `catchUp()`. */
  get caughtUp(): boolean {
    return this.#catchUps.done === this.#catchUps.asked;
  }

  /** Ends the watch, which may lag or be dead, and reads all that has been written so far. */
  catchUp(): void {
    this.#catchUps.asked++;
    this.#interrupt?.abort(new ReplacedError());
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    for (let failures = 0; !signal.aborted;) {
      const { asked, done } = this.#catchUps;
      const watching = this.#step !== 'list';
      if (watching && asked > done) {
        // A list reports whatever is wrong, and needs no more of the server than it did at the start.
        if (await this.#drain().catch(() => false)) this.#caughtUp(asked);
        else this.#step = 'list';
        continue;
      }
      let retryAfter = 0;
      const started = performance.now();
      const position = this.#position;
      try {
        if (!watching) {
          await this.#listAll();
          this.#caughtUp(asked);
          continue;
        }
        await this.#follow();
      } catch (error) {
        if (hasCode(error, 403) && (await this.#options.onForbidden?.())) continue;
        if (signal.aborted || error instanceof ReplacedError) continue;
        retryAfter = error instanceof ApiError ? error.retryAfter : 0;
        this.#failed(error, watching, asked);
      }
      const useful = watching && (performance.now() - started >= 1000 || this.#position !== position);
      failures = useful ? 0 : failures + 1;
      if (asked !== this.#catchUps.asked) continue;
      this.#interrupt = new AbortController();
      await sleep(Math.max(retryAfter, failures && backoffDelay(backoff, failures)), signal, this.#interrupt.signal);
    }
  }

  /** Runs one watch to its end, and decides what comes next. */
  async #follow(): Promise<void> {
    const position = this.#position;
    const seconds = Math.ceil((this.#options.watchTimeout / 1000) * (1 + Math.random()));
    const lasted = await this.#watch(seconds, this.#resumePoint?.position ?? position);
    this.#resumePoint?.reached(this.#position);
    // The server ends a watch before its time when the CRD is edited, and then every object may read differently.
    if (this.#resumePoint && lasted < seconds * 990) this.#step = 'list';
    else if (this.#step !== 'list') this.#step = this.#position === position ? 'check' : 'watch';
  }

  /**
   * Tries to catch up without a list, by watches of a second. It has done so when it reaches the server's version, or
   * when a watch has nothing to say: the version also counts the writes to other collections.
   */
  async #drain(): Promise<boolean> {
    const latest = await this.#latestVersion(this.#stop.signal);
    if (isLater(this.#position, latest) || this.#step === 'list') return false;
    this.#step = 'watch';
    while (isLater(latest, this.#position)) {
      this.#stop.signal.throwIfAborted();
      const position = this.#position;
      const lasted = await this.#watch(1, position);
      if (this.#position === position) return lasted >= 1000;
    }
    return true;
  }

  #failed(error: unknown, watching: boolean, asked: number): void {
    if (watching) {
      // 410: the position has expired. 504: it is ahead of the server. 404: the CRD is gone.
      if (hasCode(error, 404, 410, 504) || error instanceof RewoundError) this.#step = 'list';
      else if (this.#step !== 'list') this.#step = 'check';
      if (!hasCode(error, 404, 410)) this.#report(error);
    } else if (hasCode(error, 404) && this.#options.isOptional()) {
      this.#loseCrd();
      this.#caughtUp(asked);
    } else this.#report(error);
  }

  #caughtUp(asked: number): void {
    if (this.#catchUps.done === asked) return;
    this.#catchUps.done = asked;
    this.#options.onState();
  }

  async #listAll(): Promise<void> {
    // A list of one namespace that was served before this one would leave a gap up to where the watch resumes.
    this.#filling?.abort();
    this.#filling = undefined;
    const news = !this.stores.filled() || this.missing;
    this.#position = await this.#list(undefined, this.#stop.signal);
    this.#resumePoint?.listed(this.#position);
    this.#step = 'watch';
    void this.#fill();
    if (!news) return;
    this.#listed = true;
    this.missing = false;
    this.problem = undefined;
    this.#options.onState();
  }

  /** Lists the namespaces that were added after the last list of all, while the watch goes on for the others. */
  async #fill(): Promise<void> {
    if (this.#filling || this.#step === 'list') return;
    const { signal } = (this.#filling = new AbortController());
    const { unfilled } = this.stores;
    for (const namespace of unfilled) {
      // Whatever keeps a namespace from being listed is reported, and tried again, by the list of all.
      const filled = unfilled.size <= mostListedSingly && (await this.#list(namespace, signal).catch(() => false));
      if (signal.aborted) return;
      if (!filled) {
        this.#step = 'list';
        this.#interrupt?.abort(new ReplacedError());
        break;
      }
      this.#options.onState();
    }
    this.#filling = undefined;
  }

  /** Fills the store of one namespace, or all stores, and returns the list's resource version. */
  async #list(only: string | undefined, signal: AbortSignal): Promise<string> {
    const { transport, pacer, log } = this.#options;
    const collection = only === undefined ? this.#collection : { ...this.#collection, namespace: only };
    const { keep, finish } = this.stores.beginList(only);
    const warn = (message: string): void => log.warn(message);
    const snapshot = await pacer.run(signal, () => list(transport, collection, { signal, keep, warn }));
    signal.throwIfAborted();
    finish(snapshot);
    return snapshot.resourceVersion;
  }

  /** Resolves to how many milliseconds the watch lasted. */
  #watch(seconds: number, from: string): Promise<number> {
    const { transport, pacer, log, watchTimeout } = this.#options;
    const position = this.#position;
    const watching = (this.#interrupt = new AbortController());
    const opened = (): void => {
      if (this.problem) log.info(`Watching ${this.#collection.kind.plural} again`);
      this.problem = undefined;
      if (this.#step !== 'check') return;
      // An API that cannot or may not tell is still watched. After any other failure the next watch checks again.
      this.#check(position, watching.signal).catch(
        (error: unknown) => hasCode(error, 400, 403, 406) || watching.abort(error),
      );
    };
    const receive = (event: WatchEvent): void => {
      const repeated = from !== position && !isLater(event.object.metadata.resourceVersion, position);
      if (!repeated) this.#receive(event);
    };
    const run = async (underWay: () => void): Promise<number> => {
      const started = performance.now();
      await watch(transport, this.#collection, {
        resourceVersion: from,
        seconds,
        grace: Math.min(10, Math.ceil(watchTimeout / 500)),
        signal: watching.signal,
        opened: () => (underWay(), opened()),
        receive,
      });
      return performance.now() - started;
    };
    return pacer.run(watching.signal, run).finally(() => watching.abort());
  }

  #latestVersion(signal: AbortSignal): Promise<string> {
    const { transport, pacer } = this.#options;
    return pacer.run(signal, () => latestVersion(transport, this.#collection, signal));
  }

  /** Throws if the server is behind a position, as after etcd is restored. A watch on it may just stay silent. */
  async #check(position: string, signal: AbortSignal): Promise<void> {
    if (!isLater(position, await this.#latestVersion(signal))) return;
    const { plural } = this.#collection.kind;
    throw new RewoundError(`The server's ${plural} are older than those that it had sent. Listing them again.`);
  }

  #receive({ type, object }: WatchEvent): void {
    this.#position = object.metadata.resourceVersion;
    this.#resumePoint?.reached(this.#position);
    if (type === 'BOOKMARK') this.stores.bookmark(this.#position);
    else this.stores.receive(object, type === 'DELETED');
  }

  #loseCrd(): void {
    this.problem = undefined;
    if (this.missing) return;
    this.missing = this.#listed = true;
    this.#empty();
    this.#options.onState();
  }

  #empty(): void {
    this.stores.beginList().finish({ objects: [], resourceVersion: '0' });
  }

  #report(error: unknown): void {
    let problem = messageOf(error);
    if (hasCode(error, 404)) problem += `. Install the CRD that serves ${this.#collection.kind.apiVersion}.`;
    if (problem !== this.problem)
      this.#options.log[this.#listed && !hasCode(error, 403, 404) ? 'warn' : 'error'](problem);
    this.problem = problem;
  }
}
