import type { Desired, Live, LiveMeta, Resource } from '../kube/object.js';

/** The types of one dependent. */
export interface DependentModel {
  /** One object as it exists. */
  actual: unknown;
  /** One object as `desired()` describes it. */
  desired: unknown;
  /** What it hands to its outcome and to the nodes that depend on it. */
  value: unknown;
  inputs: object;
  many: boolean;
  external: boolean;
}

/** The types of one controller. `model.gen.ts` declares it. */
export interface Model {
  primary: Resource;
  services: unknown;
  values: object;
  state: unknown;
  /** What `context.get` returns, by relation. */
  relations: object;
  /** The objects that each relation watches. */
  watched: object;
  dependents: Record<string, DependentModel>;
  mappers: object;
  sources: string;
}

/** A single Kubernetes dependent. */
export interface One<T, Inputs extends object> {
  actual: Live<T>;
  desired: Desired<T>;
  value: Live<T>;
  inputs: Inputs;
  many: false;
  external: false;
}

/** A keyed set of Kubernetes dependents. */
export interface Many<T, Inputs extends object> {
  actual: Live<T>;
  desired: Desired<T>;
  value: ReadonlyMap<string, Live<T>>;
  inputs: Inputs;
  many: true;
  external: false;
}

/** A dependent outside Kubernetes. */
export interface External<Spec, Actual extends { id: string }, Inputs extends object, IsMany extends boolean = false> {
  actual: Actual;
  desired: Spec;
  value: IsMany extends true ? ReadonlyMap<string, Actual> : Actual;
  inputs: Inputs;
  many: IsMany;
  external: true;
}

/** An object of a relation with `cache: metadata`. */
export interface MetadataOnly {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: LiveMeta;
}

/** A controller's primary, as read. */
export type Primary<M extends Model> = Live<M['primary']>;

/** The name of one of a controller's dependents. */
export type DependentName<M extends Model> = keyof M['dependents'] & string;

/** A value or a promise of one. */
export type Awaitable<T> = T | Promise<T>;
