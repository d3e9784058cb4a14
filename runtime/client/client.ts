import type { Kind } from '../kube/kind.js';
import type { Desired, Live, ObjectKey, Patch } from '../kube/object.js';
import type { ListOptions } from './list-watch.js';

/** One step of a JSON patch. */
export type PatchOperation =
  | { readonly op: 'add' | 'replace' | 'test'; readonly path: string; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: string }
  | { readonly op: 'move' | 'copy'; readonly path: string; readonly from: string };

/**
 * The object to act on: its name, or its `metadata`. With a `uid`, a write never lands on a later object of that name.
 * Without a namespace, the primary's is used, or else the kubeconfig's.
 */
export interface Target extends ObjectKey {
  readonly uid?: string | undefined;
}

/** How to delete. */
export interface DeleteOptions {
  /** What happens to the objects that this one owns. The default is `Background`. */
  readonly propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  readonly gracePeriodSeconds?: number;
  /** Fails with 409 unless the object is still at this version. */
  readonly resourceVersion?: string;
}

/** The `status` of `T`. */
export type StatusOf<T> = 'status' extends keyof T ? NonNullable<T['status' & keyof T]> : never;

/**
 * Talks to the API server directly. Results are frozen, and the operator's caches see each one at once.
 * A refusal is an `ApiError`, and a request without an answer a `ConnectionError`.
 */
export interface Client {
  /** The object, or `undefined` if there is none. */
  get<T>(kind: Kind<T>, key: ObjectKey): Promise<Live<T> | undefined>;
  list<T>(kind: Kind<T>, options?: ListOptions): Promise<Live<T>[]>;
  create<T>(kind: Kind<T>, object: NoInfer<Desired<T>>): Promise<Live<T>>;
  /** Creates or updates by forced server-side apply. Fields that this caller applied before and now leaves out go. */
  apply<T>(kind: Kind<T>, object: NoInfer<Desired<T>>): Promise<Live<T>>;
  /** Replaces a changed copy of an object that was read. Fails with 409 if it has changed since. */
  replace<T>(kind: Kind<T>, object: NoInfer<Live<T>>): Promise<Live<T>>;
  /** Sends a JSON merge patch, or a JSON patch if given a list. */
  patch<T>(kind: Kind<T>, target: Target, patch: NoInfer<Patch<T>> | readonly PatchOperation[]): Promise<Live<T>>;
  /** Merges fields into the status. */
  patchStatus<T>(kind: Kind<T>, target: Target, status: NoInfer<Patch<StatusOf<T>>>): Promise<Live<T>>;
  /** Starts the deletion. An object that is already gone is no error. */
  delete<T>(kind: Kind<T>, target: Target, options?: DeleteOptions): Promise<void>;
}
