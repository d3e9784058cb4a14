import type { Context, DependentContext } from './context.js';
import type { Awaitable, DependentName, Model, Primary } from './model.js';
import type { Absent } from './outcome.js';

type Actual<M extends Model, N extends DependentName<M>> = M['dependents'][N]['actual'];
type Wanted<M extends Model, N extends DependentName<M>> = M['dependents'][N]['desired'];
type Inputs<M extends Model, N extends DependentName<M>> = M['dependents'][N]['inputs'];

/** What `desired()` returns: one object, or for `many` a map by key. */
export type DesiredResult<M extends Model, N extends DependentName<M>> = Awaitable<
  (M['dependents'][N]['many'] extends true ? ReadonlyMap<string, Wanted<M, N>> : Wanted<M, N>) | Absent
>;

/** One Kubernetes object that the primary owns. */
export abstract class Dependent<M extends Model, N extends DependentName<M>> {
  /** The object as it should be, or `absent`. The same inputs must give the same object. */
  abstract desired(
    primary: Primary<M>,
    inputs: Inputs<M, N>,
    context: DependentContext<M, N>,
  ): Awaitable<Wanted<M, N> | Absent>;

  /** `true`, or the reason why it is not ready. The default suits the kind. */
  ready?(actual: Actual<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<true | string>;

  /** Whether the object needs no write. The default decides by field ownership, and is rarely worth replacing. */
  matches?(actual: Actual<M, N>, desired: Wanted<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<boolean>;

  /**
   * The fields that someone else is to manage, such as `['spec.replicas']` under an autoscaler. What `desired()` gives
   * for one is used only for a new object. From then on it keeps whatever value it has.
   */
  handOver?(primary: Primary<M>, context: Context<M>): readonly string[];

  /** Whether an object that is being deleted counts as gone already. By default it has to vanish. */
  deleted?(actual: Actual<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<boolean>;
}

/** A keyed set of Kubernetes objects that the primary owns. The optional methods are called for each object. */
export abstract class BulkDependent<M extends Model, N extends DependentName<M>> {
  /** The objects by key, or `absent`. An owned object whose key is missing is deleted. */
  abstract desired(
    primary: Primary<M>,
    inputs: Inputs<M, N>,
    context: DependentContext<M, N>,
  ): Awaitable<ReadonlyMap<string, Wanted<M, N>> | Absent>;

  /** `true`, or the reason why it is not ready. The default suits the kind. */
  ready?(actual: Actual<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<true | string>;

  /** Whether the object needs no write. The default decides by field ownership, and is rarely worth replacing. */
  matches?(actual: Actual<M, N>, desired: Wanted<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<boolean>;

  /**
   * The fields that someone else is to manage, such as `['spec.replicas']` under an autoscaler. What `desired()` gives
   * for one is used only for a new object. From then on it keeps whatever value it has.
   */
  handOver?(primary: Primary<M>, context: Context<M>): readonly string[];

  /** Whether an object that is being deleted counts as gone already. By default it has to vanish. */
  deleted?(actual: Actual<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<boolean>;
}

/** Identifies one external resource. */
export interface ExternalRef {
  /** Its key in a `many` dependent; otherwise empty. */
  readonly key: string;
  /** The id that `create` returned, once that has been recorded. */
  readonly id?: string | undefined;
  /** What `location()` said before the resource was created. One that is older than that method has none. */
  readonly location?: string | undefined;
  /** A UUID that is recorded before `create` is called, and is the same on every retry, after a crash too. */
  readonly idempotencyKey: string;
}

/** Something outside Kubernetes that the primary owns: one thing, or with `many` a keyed set. */
export abstract class ExternalDependent<M extends Model, N extends DependentName<M>> {
  /** How often to look for drift, in milliseconds. */
  readonly pollInterval: number = 60_000;

  /** The resource as it should be, a map of them for `many`, or `absent`. */
  abstract desired(primary: Primary<M>, inputs: Inputs<M, N>, context: DependentContext<M, N>): DesiredResult<M, N>;

  /**
   * The resource, or `undefined` if it does not exist. Throw if you cannot tell. Without an `id`, look for it by
   * `idempotencyKey`: that is how one made just before a crash is found.
   */
  abstract fetch(ref: ExternalRef, primary: Primary<M>, context: Context<M>): Promise<Actual<M, N> | undefined>;

  /** Creates the resource. Store or send `ref.idempotencyKey` with it. */
  abstract create(
    desired: Wanted<M, N>,
    ref: ExternalRef,
    primary: Primary<M>,
    context: Context<M>,
  ): Promise<Actual<M, N>>;

  /** Changes a resource that does not match. */
  abstract update(
    actual: Actual<M, N>,
    desired: Wanted<M, N>,
    primary: Primary<M>,
    context: Context<M>,
  ): Promise<Actual<M, N>>;

  /** Deletes the resource. It is called again for as long as `fetch` finds it. */
  abstract delete(actual: Actual<M, N>, primary: Primary<M>, context: Context<M>): Promise<void>;

  /**
   * Where the resource belongs, if that can change: a server, a region. It is recorded before `create`, and comes back
   * as `ref.location`. When it changes, the resource is removed at the old location and then made at the new one,
   * except with `update: never`. That is an error while another external dependent depends on it.
   */
  location?(desired: Wanted<M, N>, primary: Primary<M>, context: Context<M>): string;

  /** `true`, or the reason why it is not ready. By default it is ready once it exists. */
  ready?(actual: Actual<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<true | string>;

  /** Whether it needs no update. By default, whether `actual` has each field of `desired`, and none that is `undefined`. */
  matches?(actual: Actual<M, N>, desired: Wanted<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<boolean>;

  /** Whether a resource that `fetch` still finds after `delete` counts as gone. */
  deleted?(actual: Actual<M, N>, primary: Primary<M>, context: Context<M>): Awaitable<boolean>;
}
