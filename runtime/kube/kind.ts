import { keyOf, type ObjectKey, type Unstructured } from './object.js';

/** Keys the field that carries a kind's type. No value has that field. @hidden */
declare const objectType: unique symbol;

/**
 * Says where the API server serves objects of type `T`. The client takes one, and gets its types from it. Import
 * built-in kinds from `crdsmith/kinds`, and those of your CRDs from the generated code. For any other, write one by
 * hand.
 *
 * @example
 * ```ts
 * import type { Kind } from 'crdsmith';
 *
 * const Backup: Kind = { apiVersion: 'example.com/v1', kind: 'Backup', plural: 'backups', namespaced: true };
 * const backups = await client.list(Backup);
 * ```
 */
export interface Kind<T = Unstructured> {
  /** The group and version, such as `apps/v1`, or just `v1` in the core group. */
  readonly apiVersion: string;
  /** The kind's name, such as `Deployment`. */
  readonly kind: string;
  /** The name in URLs and RBAC rules, such as `deployments`. */
  readonly plural: string;
  /** Whether its objects are in namespaces. */
  readonly namespaced: boolean;
  /**
   * Whether status is written through `/status`, and not with the rest of the object.
   *
   * @defaultValue `false`
   */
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
