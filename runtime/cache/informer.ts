import { messageOf } from '../api/errors.js';
import { isLater, keyOf, type AnyObject } from '../api/object.js';
import { backoffDelay, sleep } from '../api/time.js';
import { ApiError, hasCode } from '../client/errors.js';
import { latestVersion, listPages, watch, type Collection, type WatchEvent } from '../client/list-watch.js';
import type { Transport } from '../client/transport.js';
import type { Logger } from '../telemetry/log.js';
import { Store, type StoreListener } from './store.js';

/** What an informer works with. */
export interface InformerOptions {
  readonly transport: Transport;
  readonly log: Logger;
  /** The shortest life of a watch, in milliseconds. Each lives up to twice as long. */
  readonly watchTimeout: number;
  /** Turns a received object into the one to keep. */
  readonly admit: (object: AnyObject) => AnyObject;
  /** Whether a missing CRD counts as an empty list. */
  readonly isOptional: () => boolean;
  readonly onChange: StoreListener;
  /** Called when the first list is in, when it has caught up, and when the CRD comes or goes. */
  readonly onState: () => void;
}

class RewoundError extends Error {}
class ReplacedError extends Error {}

const backoff = { initial: 250, max: 10_000 };

/** Keeps a store equal to one collection on the server: list, watch, and list again when the watch cannot resume. */
export class Informer {
  readonly store: Store;
  /** Whether the store has been filled. It stays so through later faults. */
  synced = false;
  /** Whether the kind's CRD is missing. */
  missing = false;
  /** Why the store may be behind. */
  problem: string | undefined;
  readonly #collection: Collection;
  readonly #options: InformerOptions;
  readonly #stop = new AbortController();
  /** Ends the watch or the pause that is under way. */
  #interrupt: AbortController | undefined;
  /** `check` is a watch that also makes sure that the server has not gone back in time. */
  #step: 'list' | 'watch' | 'check' = 'list';
  /** How often it has been asked to catch up, and the last of those times for which it has. */
  readonly #catchUps = { asked: 0, done: 0 };

  constructor(collection: Collection, options: InformerOptions) {
    this.#collection = collection;
    this.#options = options;
    this.store = new Store(options.onChange);
    void this.#run();
  }

  stop(): void {
    this.#stop.abort();
    this.#interrupt?.abort();
  }

  /** Whether the store is filled, and holds all that was written before the last `catchUp()`. */
  get current(): boolean {
    return this.synced && this.#catchUps.done === this.#catchUps.asked;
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
      const { position } = this.store;
      try {
        if (!watching) {
          await this.#list();
          this.#step = 'watch';
          this.#caughtUp(asked);
          continue;
        }
        await this.#watch(Math.ceil((this.#options.watchTimeout / 1000) * (1 + Math.random())));
        this.#step = this.store.position === position ? 'check' : 'watch';
      } catch (error) {
        if (signal.aborted || error instanceof ReplacedError) continue;
        retryAfter = error instanceof ApiError ? error.retryAfter : 0;
        this.#failed(error, watching, asked);
      }
      const useful = watching && (performance.now() - started >= 1000 || this.store.position !== position);
      failures = useful ? 0 : failures + 1;
      if (asked !== this.#catchUps.asked) continue;
      this.#interrupt = new AbortController();
      await sleep(Math.max(retryAfter, failures && backoffDelay(backoff, failures)), signal, this.#interrupt.signal);
    }
  }

  /**
   * Tries to catch up without a list, by watches of a second. It has done so when it reaches the server's version, or
   * when a watch has nothing to say: the version also counts the writes to other collections.
   */
  async #drain(): Promise<boolean> {
    const latest = await latestVersion(this.#options.transport, this.#collection, this.#stop.signal);
    if (isLater(this.store.position, latest)) return false;
    this.#step = 'watch';
    while (isLater(latest, this.store.position)) {
      this.#stop.signal.throwIfAborted();
      const started = performance.now();
      const { position } = this.store;
      await this.#watch(1);
      if (this.store.position === position) return performance.now() - started >= 1000;
    }
    return true;
  }

  #failed(error: unknown, watching: boolean, asked: number): void {
    // 410: the position has expired. 504: it is ahead of the server. 404: the CRD is gone.
    if (watching) this.#step = hasCode(error, 404, 410, 504) || error instanceof RewoundError ? 'list' : 'check';
    if (hasCode(error, 404) && !watching && this.#options.isOptional()) {
      this.#loseCrd();
      this.#caughtUp(asked);
    } else if (!hasCode(error, 410) && !(hasCode(error, 404) && watching)) this.#report(error);
  }

  #caughtUp(asked: number): void {
    if (this.#catchUps.done === asked) return;
    this.#catchUps.done = asked;
    this.#options.onState();
  }

  async #list(): Promise<void> {
    const { transport, admit, onState } = this.#options;
    const objects = new Map<string, AnyObject>();
    const begun = this.store.beginList();
    const resourceVersion = await listPages(transport, this.#collection, this.#stop.signal, (object) => {
      const key = keyOf(object.metadata);
      const kept = this.store.get(key);
      const same =
        kept?.metadata.resourceVersion === object.metadata.resourceVersion && kept.metadata.uid === object.metadata.uid;
      objects.set(key, same ? kept : admit(object));
    });
    this.#stop.signal.throwIfAborted();
    this.store.replace(objects, resourceVersion, begun);
    if (this.synced && !this.missing) return;
    this.synced = true;
    this.missing = false;
    this.problem = undefined;
    onState();
  }

  #watch(seconds: number): Promise<void> {
    const { transport, log, watchTimeout } = this.#options;
    const { position } = this.store;
    const watching = (this.#interrupt = new AbortController());
    return watch(transport, this.#collection, {
      resourceVersion: position,
      seconds,
      grace: Math.min(10, Math.ceil(watchTimeout / 500)),
      signal: watching.signal,
      opened: () => {
        if (this.problem) log.info(`Watching ${this.#collection.kind.plural} again`);
        this.problem = undefined;
        if (this.#step !== 'check') return;
        // An API that cannot or may not tell is still watched. After any other failure the next watch checks again.
        this.#check(position, watching.signal).catch(
          (error: unknown) => hasCode(error, 400, 403, 406) || watching.abort(error),
        );
      },
      receive: (event) => this.#receive(event),
    }).finally(() => watching.abort());
  }

  /** Throws if the server is behind a position, as after etcd is restored. A watch on it may just stay silent. */
  async #check(position: string, signal: AbortSignal): Promise<void> {
    if (!isLater(position, await latestVersion(this.#options.transport, this.#collection, signal))) return;
    const { plural } = this.#collection.kind;
    throw new RewoundError(`The server's ${plural} are older than those that it had sent. Listing them again.`);
  }

  #receive({ type, object }: WatchEvent): void {
    const { metadata } = object;
    if (type === 'BOOKMARK') return this.store.bookmark(metadata.resourceVersion);
    const key = keyOf(metadata);
    if (type === 'DELETED') return this.store.advance(key, metadata, undefined);
    this.store.advance(key, metadata, this.store.known(key, metadata.resourceVersion) ?? this.#options.admit(object));
  }

  #loseCrd(): void {
    this.problem = undefined;
    if (this.missing) return;
    this.missing = this.synced = true;
    this.store.replace(new Map(), '0', this.store.beginList());
    this.#options.onState();
  }

  #report(error: unknown): void {
    let problem = messageOf(error);
    if (hasCode(error, 404)) problem += `. Install the CRD that serves ${this.#collection.kind.apiVersion}.`;
    if (problem !== this.problem)
      this.#options.log[this.synced && !hasCode(error, 403, 404) ? 'warn' : 'error'](problem);
    this.problem = problem;
  }
}
