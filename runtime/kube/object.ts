/** Links an object to one that owns it. */
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  /** True on the one owner that manages the object. */
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** The fields that one field manager owns. */
export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: object;
}

/** The metadata of every Kubernetes object. */
export interface ObjectMeta {
  name?: string;
  /** A prefix from which a unique name is made. */
  generateName?: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  /** The object's identity. An object that is deleted and made again has a new one. */
  uid?: string;
  resourceVersion?: string;
  /** Rises when the desired state changes. Some kinds, such as ConfigMap, have none. */
  generation?: number;
  /** Go tools write `null` here in manifests. */
  creationTimestamp?: string | null;
  /** Set once deletion has begun. */
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  /** On a cached object, only this operator's entries. */
  managedFields?: ManagedFieldsEntry[];
}

/** What all Kubernetes objects have in common. */
export interface Resource {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** An object of a kind that is known only at run time. */
export interface Unstructured extends Resource {
  [field: string]: unknown;
}

/** Names one object. */
export interface ObjectKey {
  name: string;
  namespace?: string | undefined;
}

declare const defaulted: unique symbol;

/** Marks the fields that the API server fills in, so that `Live` makes them present. It holds no data. */
export interface Defaulted<Field extends string> {
  readonly [defaulted]?: Field;
}

type DefaultedField<T> = typeof defaulted extends keyof T ? NonNullable<T[typeof defaulted]> : never;

// The mapped types have names so that a compiler error shows `ReadonlyFields<WebPageSpec>`, and not every field.
type ReadonlyFields<T> = { readonly [K in keyof T as Exclude<K, symbol>]: Immutable<T[K]> };
type StoredFields<T> = { readonly [K in keyof T]: Stored<T[K]> };
type DefaultedFields<T> = { readonly [K in keyof T as Exclude<K, symbol | DefaultedField<T>>]: Stored<T[K]> } & {
  readonly [K in DefaultedField<T> & keyof T]-?: Stored<Exclude<T[K], undefined>>;
};

/** `T`, read-only at every depth. */
export type Immutable<T> = T extends readonly (infer Item)[]
  ? readonly Immutable<Item>[]
  : T extends CallableFunction
    ? T
    : T extends object
      ? ReadonlyFields<T>
      : T;

/** A part of an object as read: read-only at every depth, with its defaulted fields present. */
export type Stored<T> = T extends readonly (infer Item)[]
  ? readonly Stored<Item>[]
  : T extends CallableFunction
    ? T
    : T extends object
      ? [DefaultedField<T>] extends [never]
        ? StoredFields<T>
        : DefaultedFields<T>
      : T;

/** The metadata of an object as read. */
export interface LiveMeta extends Immutable<ObjectMeta> {
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly creationTimestamp?: string;
}

/** An object as read: deeply read-only, with its name, uid and defaulted fields present. */
export type Live<T> = Stored<T> & { readonly metadata: LiveMeta };

/** The metadata that an author may set. */
export type DesiredMeta = Immutable<
  Pick<ObjectMeta, 'name' | 'generateName' | 'namespace' | 'labels' | 'annotations' | 'finalizers' | 'ownerReferences'>
>;

/** An object to write. The runtime adds `apiVersion` and `kind`, and to a dependent its name, namespace and owner. */
export type Desired<T> = {
  readonly [K in keyof T as Exclude<K, symbol | 'apiVersion' | 'kind' | 'metadata' | 'status'>]: Immutable<T[K]>;
} & { readonly apiVersion?: string; readonly kind?: string; readonly metadata?: DesiredMeta };

/** A JSON merge patch of `T`: every field is optional, `null` removes one, and a list replaces the whole list. */
export type Patch<T> = T extends readonly unknown[]
  ? Immutable<T>
  : T extends object
    ? { readonly [K in keyof T as Exclude<K, symbol>]?: Patch<T[K]> | null }
    : T;

/** A stored object of any kind, as the runtime handles it. */
export interface AnyObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: LiveMeta;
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
