/** Links an object to its owner. The garbage collector deletes an object once all its owners are gone. */
export interface OwnerReference {
  /** The owner's group and version. */
  apiVersion: string;
  /** The owner's kind. */
  kind: string;
  /** The owner's name. The owner is in the same namespace, or is cluster-scoped. */
  name: string;
  /** The owner's uid. */
  uid: string;
  /** True on the one owner that manages the object. */
  controller?: boolean;
  /** Whether a foreground deletion of the owner waits until this object is gone. */
  blockOwnerDeletion?: boolean;
}

/** The server's record of the fields that one writer, called a field manager, has set. */
export interface ManagedFieldsEntry {
  /** The writer's name. */
  manager?: string;
  /** `Apply` for a server-side apply, and `Update` for any other write. */
  operation?: string;
  /** The API version that the paths refer to. Cached objects lack it. */
  apiVersion?: string;
  /** What was written through, such as `status` or `scale`. */
  subresource?: string;
  /** When the writer last changed its fields. Cached objects lack it. */
  time?: string;
  /** Always `FieldsV1`. Cached objects lack it. */
  fieldsType?: string;
  /** The paths of the fields, as a tree. */
  fieldsV1?: object;
}

/**
 * The `metadata` of a Kubernetes object. In a {@link Live} object, `name`, `uid` and `resourceVersion` are always
 * there.
 */
export interface ObjectMeta {
  /** Unique among the objects of this kind in the namespace. */
  name?: string;
  /** A prefix from which a unique name is made, if `name` is not given. */
  generateName?: string;
  /** The object's namespace. A cluster-scoped object has none. */
  namespace?: string;
  /** Short values by which selectors find the object. */
  labels?: Record<string, string>;
  /** Any other notes about the object. */
  annotations?: Record<string, string>;
  /** Each names work that is due before the object can go. A deleted object stays until the list is empty. */
  finalizers?: string[];
  /** The objects that own this one. */
  ownerReferences?: OwnerReference[];
  /** The object's identity. An object that is deleted and made again has a new one. */
  uid?: string;
  /** Changes with every change of the object. A write that carries an old one is refused with 409. */
  resourceVersion?: string;
  /** Rises when the desired state changes. Some kinds, such as ConfigMap, have none. */
  generation?: number;
  /** When the object was created, in RFC 3339. It may be `null` because Go tools write that into manifests. */
  creationTimestamp?: string | null;
  /** Set by the server once the object's deletion has begun. */
  deletionTimestamp?: string;
  /** How long an object that is being deleted has to shut down. */
  deletionGracePeriodSeconds?: number;
  /** Who has set which fields. An object from the operator's cache has only the operator's own entries. */
  managedFields?: ManagedFieldsEntry[];
}

/** What all Kubernetes objects have in common. */
export interface Resource {
  /** The group and version, such as `apps/v1`. */
  apiVersion: string;
  /** The kind's name, such as `Deployment`. */
  kind: string;
  /** The object's name, labels, annotations and so on. */
  metadata: ObjectMeta;
}

/** An object whose type is not known, as with a {@link Kind} that is written by hand. */
export interface Unstructured extends Resource {
  /** Any other field, such as `spec`. Check its shape before you use it. */
  [field: string]: unknown;
}

/** Names one object of a known kind. The `metadata` of a {@link Live} object fits it. */
export interface ObjectKey {
  /** The object's name. */
  name: string;
  /** Its namespace. Leave it out for a cluster-scoped object, or to use the default of the function that you call. */
  namespace?: string | undefined;
}

/** Keys the field that lists an object's defaulted fields. No value has that field. @hidden */
declare const defaulted: unique symbol;

/**
 * Marks the optional fields that the API server fills in from the CRD's defaults, so that {@link Live} and
 * {@link Stored} make them present. It holds no data.
 */
export interface Defaulted<Field extends string> {
  readonly [defaulted]?: Field;
}

/** The names of the fields of `T` that have a default. @hidden */
type DefaultedField<T> = typeof defaulted extends keyof T ? NonNullable<T[typeof defaulted]> : never;

// The mapped types have names so that a compiler error shows `ReadonlyFields<WebPageSpec>`, and not every field.
/** `Immutable` for an object. @hidden */
type ReadonlyFields<T> = { readonly [K in keyof T as Exclude<K, symbol>]: Immutable<T[K]> };
/** `Stored` for an object without defaulted fields. @hidden */
type StoredFields<T> = { readonly [K in keyof T]: Stored<T[K]> };
/** `Stored` for an object with defaulted fields. @hidden */
type DefaultedFields<T> = { readonly [K in keyof T as Exclude<K, symbol | DefaultedField<T>>]: Stored<T[K]> } & {
  readonly [K in DefaultedField<T> & keyof T]-?: Stored<Exclude<T[K], undefined>>;
};

/**
 * `T`, read-only at every depth. As the type of a parameter it accepts both a part of a {@link Live} object and a value
 * that you have built.
 */
export type Immutable<T> = T extends readonly (infer Item)[]
  ? readonly Immutable<Item>[]
  : T extends CallableFunction
    ? T
    : T extends object
      ? ReadonlyFields<T>
      : T;

/**
 * A part of a {@link Live} object: read-only at every depth, with the fields present that the CRD gives a default.
 *
 * @example
 * ```ts
 * // generated/controllers/web-page/size.ts
 * import type { Stored } from 'crdsmith';
 * import type { WebPageSpec } from './model.gen.js';
 *
 * // `replicas` is optional in the CRD, but has a default.
 * export const isLarge = (spec: Stored<WebPageSpec>): boolean => spec.replicas > 10;
 * ```
 */
export type Stored<T> = T extends readonly (infer Item)[]
  ? readonly Stored<Item>[]
  : T extends CallableFunction
    ? T
    : T extends object
      ? [DefaultedField<T>] extends [never]
        ? StoredFields<T>
        : DefaultedFields<T>
      : T;

/** The metadata of an object that was read from the server. */
export interface LiveMeta extends Immutable<ObjectMeta> {
  /** Unique among the objects of this kind in the namespace. */
  readonly name: string;
  /** The object's identity. An object that is deleted and made again has a new one. */
  readonly uid: string;
  /** Changes with every change of the object. */
  readonly resourceVersion: string;
  /** When the object was created, in RFC 3339. */
  readonly creationTimestamp?: string;
}

/**
 * An object as it was read from the server. Its name, its uid and the fields that the CRD gives a default are present.
 * It is frozen, because other reconciles share it: to change it, make a copy.
 *
 * @example
 * ```ts
 * import type { Live } from 'crdsmith';
 *
 * const summary = (page: Live<WebPage>): string => `${page.metadata.name} has ${page.spec.replicas} servers`;
 * ```
 */
export type Live<T> = Stored<T> & { readonly metadata: LiveMeta };

/** The metadata that you may set on a {@link Desired} object. */
export type DesiredMeta = Immutable<
  Pick<ObjectMeta, 'name' | 'generateName' | 'namespace' | 'labels' | 'annotations' | 'finalizers' | 'ownerReferences'>
>;

/**
 * An object to write: `T` without `status`, and with `apiVersion`, `kind` and `metadata` optional. The runtime adds
 * `apiVersion` and `kind`. To a dependent it also adds the name, the namespace and the owner.
 *
 * Write it out as the return type of `desired()`. Only then does the compiler report a misspelt field.
 *
 * @example
 * ```ts
 * import type { Desired } from 'crdsmith';
 * import type { ConfigMap } from 'crdsmith/kinds';
 *
 * const settings: Desired<ConfigMap> = { metadata: { labels: { tier: 'web' } }, data: { mode: 'fast' } };
 * ```
 */
export type Desired<T> = {
  readonly [K in keyof T as Exclude<K, symbol | 'apiVersion' | 'kind' | 'metadata' | 'status'>]: Immutable<T[K]>;
} & { readonly apiVersion?: string; readonly kind?: string; readonly metadata?: DesiredMeta };

/**
 * A JSON merge patch of `T`, for {@link Client.patch}. Every field is optional, `null` removes a field, and a list
 * replaces the whole list.
 */
export type Patch<T> = T extends readonly unknown[]
  ? Immutable<T>
  : T extends object
    ? { readonly [K in keyof T as Exclude<K, symbol>]?: Patch<T[K]> | null }
    : T;

/** An object of any kind, as it was read from the server. */
export interface AnyObject {
  /** The group and version, such as `apps/v1`. */
  readonly apiVersion: string;
  /** The kind's name, such as `Deployment`. */
  readonly kind: string;
  /** The object's name, labels, annotations and so on. */
  readonly metadata: LiveMeta;
  /** Any other field, such as `spec`. Check its shape before you use it. */
  readonly [field: string]: unknown;
}

/** `namespace/name`, or the name alone at cluster scope. */
export function keyOf({ name, namespace }: ObjectKey): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** The inverse of `keyOf`. */
export function parseKey(key: string): ObjectKey {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** Identifies one version of one object. */
export function versionOf({ metadata }: AnyObject): string {
  return `${metadata.uid}@${metadata.resourceVersion}`;
}

/** Whether resource version `a` is later than `b`. Both must belong to one kind. */
export function isLater(a: string, b: string): boolean {
  return a.length === b.length ? a > b : a.length > b.length;
}

/** Whether a response shows an object that nothing holds back from removal, and that is therefore gone. */
export function isGone(object: AnyObject): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = object.metadata;
  if (!deletionTimestamp || deletionGracePeriodSeconds || finalizers?.length) return false;
  return object.kind !== 'Namespace' || !(object.spec as { finalizers?: string[] } | undefined)?.finalizers?.length;
}
