import type { StatusOf } from '../client/client.js';
import type { Immutable } from '../kube/object.js';
import type { Backoff } from '../kube/time.js';
import type { RateLimit } from '../queue/work-queue.js';
import type { Index, ReconcilerContext } from './context.js';
import type { Awaitable, MetadataOnly, Model, Primary } from './model.js';

/** A condition to report. The runtime adds its transition time and generation. */
export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  /** One word in UpperCamelCase. */
  readonly reason: string;
  readonly message?: string;
}

/** What to report on a primary, and when to look at it again. */
export interface Result<T> {
  /** All of your status fields: one that you wrote before and now leave out is removed. Omit it to change none. */
  readonly status?: Immutable<StatusOf<T>>;
  /** Your conditions. One of type `Ready` replaces the runtime's. */
  readonly conditions?: readonly Condition[];
  /** Runs again after this many milliseconds, unless a change comes first. It must be finite and not negative. */
  readonly requeueAfter?: number;
}

/** Says that cleanup is not finished. It is called again on any update of the primary, or after `requeueAfter`. */
export type Unfinished<T> = Result<T> & ({ readonly waiting: string } | { readonly requeueAfter: number });

/** Says whether an update is worth a reconcile. Creation and deletion always are. */
export type Filter<T = MetadataOnly> = (before: T, after: T) => boolean;

/** A controller's settings. Times are in milliseconds. */
export interface ReconcilerOptions<M extends Model> {
  /** How many primaries are reconciled at once. The default is 16. */
  readonly concurrency?: number;
  /** The delays between retries. The default is from 250 ms to 5 minutes. */
  readonly retry?: Partial<Backoff>;
  /** Limits how often one primary is reconciled. There is no limit by default. */
  readonly rateLimit?: RateLimit;
  /** When `context.signal` aborts and the reconcile fails, whether or not it returns. The default is 5 minutes. */
  readonly timeout?: number;
  /** How often every primary is reconciled, changed or not. The default is 10 hours. */
  readonly resync?: number;
  /** An update of a primary triggers if any of these says so. The default is `[generationChanged]`. */
  readonly filters?: readonly Filter<Primary<M>>[];
  /** Narrows which updates of a relation's objects trigger. By default all do. */
  readonly relationFilters?: { readonly [R in keyof M['watched']]?: Filter<M['watched'][R]> };
  /** Reconciles only the primaries with these labels, in kubectl's syntax. */
  readonly labelSelector?: string;
  /** Reconciles only the primaries with these fields, in kubectl's syntax. */
  readonly fieldSelector?: string;
  /** The indexes that `context.lookup` can read. Each is over the primary's kind or a relation's. */
  readonly indexes?: readonly Index<unknown>[];
}

/** The logic of one controller. One instance serves all primaries from `start()` to `stop()`. */
export abstract class Reconciler<M extends Model> {
  readonly options: ReconcilerOptions<M> = {};

  /** Makes the world match one primary. It may run any number of times, but within its timeout never twice at once for a primary. */
  abstract reconcile(primary: Primary<M>, context: ReconcilerContext<M>): Awaitable<Result<M['primary']> | void>;

  /**
   * Runs when the primary is deleted, before its dependents are. Defining it adds a finalizer. Return nothing when
   * done. It may run again after that, so it must be safe to repeat.
   */
  cleanup?(primary: Primary<M>, context: ReconcilerContext<M>): Awaitable<Unfinished<M['primary']> | void>;

  /** Runs after a failure, to say what to write to status. The retry happens either way. */
  onError?(error: unknown, primary: Primary<M>, context: ReconcilerContext<M>): Awaitable<Result<M['primary']> | void>;
}
