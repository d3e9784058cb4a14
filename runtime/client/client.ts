import type { Kind } from '../kube/kind.js';
import type { Desired, Live, ObjectKey, Patch } from '../kube/object.js';
import type { ListOptions } from './list-watch.js';

/**
 * One step of a JSON patch (RFC 6902), for {@link Client.patch}. `path` and `from` are JSON pointers, such as
 * `/spec/hosts/0`. If a `test` step fails, the server refuses the whole patch.
 */
export type PatchOperation =
  | { readonly op: 'add' | 'replace' | 'test'; readonly path: string; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: string }
  | { readonly op: 'move' | 'copy'; readonly path: string; readonly from: string };

/** The object to write to. Pass the `metadata` of an object that you have read, or just a name. */
export interface Target extends ObjectKey {
  /** With a uid, the write never lands on a later object that has the same name. */
  readonly uid?: string | undefined;
}

/** The options of {@link Client.delete}. */
export interface DeleteOptions {
  /**
   * What happens to the objects that this one owns. `Background` deletes them after it, `Foreground` before it, and
   * `Orphan` leaves them.
   *
   * @defaultValue `'Background'`
   */
  readonly propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  /**
   * How many seconds a Pod gets to shut down. With 0 it is removed at once.
   *
   * @defaultValue The Pod's `terminationGracePeriodSeconds`
   */
  readonly gracePeriodSeconds?: number;
  /** Deletes the object only if it is still at this version. Otherwise the call fails with 409. */
  readonly resourceVersion?: string;
}

/** The type of the `status` of `T`. */
export type StatusOf<T> = 'status' extends keyof T ? NonNullable<T['status' & keyof T]> : never;

/**
 * Reads and writes objects on the API server. You get one as {@link Context.client}, and in tests as
 * {@link TestCluster.client}.
 *
 * Where you give no namespace, it uses the primary's, or the operator's own if the primary is cluster-scoped. Only
 * `list` defaults to all namespaces. Each call makes a request. The results are frozen, and the operator's caches show
 * them at once.
 *
 * @throws Each method throws an {@link ApiError} if the server refuses, and a {@link ConnectionError} if there is no
 * answer.
 *
 * @example
 * ```ts
 * import { Pod } from 'crdsmith/kinds';
 *
 * for (const pod of await client.list(Pod, { namespace: 'shop', fieldSelector: 'status.phase=Failed' })) {
 *   await client.delete(Pod, pod.metadata);
 * }
 * ```
 */
export interface Client {
  /** Reads one object. It returns `undefined` if there is none. */
  get<T>(kind: Kind<T>, key: ObjectKey): Promise<Live<T> | undefined>;
  /**
   * Reads all the objects of a kind that match, in every namespace unless the options name one. It fetches the pages of
   * a long list by itself.
   */
  list<T>(kind: Kind<T>, options?: ListOptions): Promise<Live<T>[]>;
  /**
   * Creates an object, and returns it as it was stored. Give `metadata.name` or `metadata.generateName`.
   *
   * @throws An {@link ApiError} with the reason `AlreadyExists` if the name is taken.
   */
  create<T>(kind: Kind<T>, object: NoInfer<Desired<T>>): Promise<Live<T>>;
  /**
   * Creates or updates the object that `metadata.name` names, by server-side apply. The fields that you give are set
   * even if someone else had set them. Those that this controller's client applied before and now leaves out are
   * removed, unless someone else has applied them too.
   *
   * @example
   * ```ts
   * import { ConfigMap } from 'crdsmith/kinds';
   *
   * await client.apply(ConfigMap, { metadata: { name: 'settings' }, data: { mode: 'fast' } });
   * ```
   */
  apply<T>(kind: Kind<T>, object: NoInfer<Desired<T>>): Promise<Live<T>>;
  /**
   * Writes back a changed copy of an object that you have read, in place of the whole object.
   *
   * @throws An {@link ApiError} with the reason `Conflict` if the object has changed since you read it.
   */
  replace<T>(kind: Kind<T>, object: NoInfer<Live<T>>): Promise<Live<T>>;
  /**
   * Changes some fields of an object. Give a {@link Patch} to merge, or a list of {@link PatchOperation} steps.
   *
   * @throws An {@link ApiError} with the reason `NotFound` if there is no such object.
   *
   * @example
   * ```ts
   * await client.patch(WebPage, page.metadata, { metadata: { labels: { tier: 'web', legacy: null } } });
   * await client.patch(WebPage, page.metadata, [{ op: 'add', path: '/spec/hosts/-', value: 'example.com' }]);
   * ```
   */
  patch<T>(kind: Kind<T>, target: Target, patch: NoInfer<Patch<T>> | readonly PatchOperation[]): Promise<Live<T>>;
  /**
   * Merges fields into an object's status. For the status of your own primary, return a {@link Result} instead.
   *
   * @throws An {@link ApiError} with the reason `NotFound` if there is no such object.
   */
  patchStatus<T>(kind: Kind<T>, target: Target, status: NoInfer<Patch<StatusOf<T>>>): Promise<Live<T>>;
  /** Starts an object's deletion, and does not wait for its finalizers. An object that is already gone is no error. */
  delete<T>(kind: Kind<T>, target: Target, options?: DeleteOptions): Promise<void>;
}
