import { keyOf, type ObjectKey, type Unstructured } from './object.js';

declare const objectType: unique symbol;

/** Tells the client where objects of type `T` are served. Write one by hand for a kind known only at run time. */
export interface Kind<T = Unstructured> {
  /** `group/version`, or `v1` in the core group. */
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Whether status is written through `/status`. */
  readonly statusSubresource?: boolean;
  readonly [objectType]?: T;
}

/** A kind whose object type does not matter. */
export type AnyKind = Kind<unknown>;

/** The API group; empty for the core group. */
export function groupOf({ apiVersion }: { readonly apiVersion: string }): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The name that kubectl and RBAC errors use, such as `deployments.apps`. */
export function resourceName(kind: AnyKind): string {
  const group = groupOf(kind);
  return group ? `${kind.plural}.${group}` : kind.plural;
}

/** Names an object in a message, such as `Deployment default/web`. */
export function describe(kind: { readonly kind: string }, key: ObjectKey): string {
  return `${kind.kind} ${keyOf(key)}`;
}

/** Whether objects of this kind hold values that must never be shown. */
export function isSecret(kind: { readonly apiVersion: string; readonly kind: string }): boolean {
  return kind.kind === 'Secret' && kind.apiVersion === 'v1';
}
