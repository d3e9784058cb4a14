import { ConfigMap, Secret } from '../kinds/index.js';
import { isSecret, type AnyKind } from '../kube/kind.js';

/** What every relation to Kubernetes objects can say. */
export interface RelationSpec {
  readonly kind: AnyKind;
  readonly trigger?: boolean;
  readonly namespace?: 'any';
  readonly selector?: string;
  readonly fieldSelector?: string;
  readonly optional?: boolean;
}

/** Objects that the primary names. */
export interface ReferenceSpec extends RelationSpec {
  readonly many?: boolean;
  readonly cache?: 'full' | 'metadata' | 'none';
}

/** Objects that name the primary. */
export interface ReferrerSpec extends RelationSpec {
  readonly cache?: 'full' | 'metadata';
}

interface NodeSpec {
  readonly dependsOn?: readonly string[];
  readonly many?: boolean;
  readonly trigger?: boolean;
  readonly update?: 'apply' | 'never' | 'recreate';
  readonly onLost?: 'recreate' | 'report' | 'deletePrimary';
  readonly onDelete?: 'delete' | 'retain';
  readonly retired?: boolean;
  readonly formerly?: readonly string[];
}

/** Kubernetes objects that the primary owns. */
export interface KubernetesSpec extends NodeSpec, RelationSpec {
  readonly external?: false;
  readonly adopt?: boolean;
  readonly allowDataLoss?: boolean;
  /** What a new custom resource is going to report: a `Ready` condition, or conditions of some kind. */
  readonly reports?: 'Ready' | 'conditions';
}

/** Things outside Kubernetes that the primary owns. */
export interface ExternalSpec extends NodeSpec {
  readonly external: true;
}

/** Anything that the primary owns. */
export type DependentSpec = KubernetesSpec | ExternalSpec;

/** A schema cut down to its defaults, and to where it allows a null. */
export interface Defaults {
  readonly default?: unknown;
  readonly nullable?: boolean;
  readonly properties?: Readonly<Record<string, Defaults>>;
  /** The schema of a list's items or a map's values. */
  readonly each?: Defaults;
}

/** What a schema demands of a string. */
export interface TextBounds {
  readonly required?: boolean;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: string;
  readonly enum?: readonly unknown[];
  readonly format?: string;
}

/** What the runtime must know of the primary's status schema. */
export interface StatusSpec {
  /** Whether this controller keeps `observedGeneration`. */
  readonly observedGeneration?: boolean;
  /** Whether this controller keeps the `Ready` condition. */
  readonly ready?: boolean;
  /** The fields that a condition has room for. Missing if the runtime cannot write conditions. */
  readonly conditionFields?: readonly string[];
  /** The bounds of those fields of a condition that the runtime's wording could break. */
  readonly conditionBounds?: Readonly<Record<string, TextBounds>>;
  /** The `maxItems` of the conditions. */
  readonly maxConditions?: number;
  /** Fields without which the server refuses a status. */
  readonly required?: readonly string[];
  readonly defaults?: Defaults;
}

/** An extra RBAC rule. */
export interface PermissionSpec {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly verbs: readonly string[];
  readonly resourceNames?: readonly string[];
  /** Granted in the whole cluster even if the operator is confined to namespaces. */
  readonly clusterWide?: boolean;
}

/** One controller's entry in `operator.yaml`, with its kinds resolved. */
export interface Topology {
  readonly name: string;
  readonly formerly?: readonly string[];
  readonly kind: AnyKind;
  /** What kubectl also calls the kind. */
  readonly shortNames?: readonly string[];
  readonly status?: StatusSpec;
  readonly state?: 'configMap' | 'secret';
  /** Where an earlier version kept state. */
  readonly formerState?: 'configMap' | 'secret';
  /** What another operator left on the primaries and their objects, which this controller takes for its own. */
  readonly replaces?: { readonly fieldManagers?: readonly string[]; readonly finalizers?: readonly string[] };
  readonly cleanup?: 'ordered';
  readonly permissions?: readonly PermissionSpec[];
  readonly dependents?: Readonly<Record<string, DependentSpec>>;
  readonly references?: Readonly<Record<string, ReferenceSpec>>;
  readonly referrers?: Readonly<Record<string, ReferrerSpec>>;
}

/** A controller's dependents, references and referrers by name. */
export function relationsOf(topology: Topology): Record<string, DependentSpec | ReferenceSpec | ReferrerSpec> {
  return { ...topology.dependents, ...topology.references, ...topology.referrers };
}

/** Whether only a reference's metadata is watched, and its targets are read when that changes. So it is for Secrets. */
export function readsOnChange(spec: ReferenceSpec): boolean {
  return spec.cache === undefined && isSecret(spec.kind);
}

/** Whether a relation's objects may lie outside the namespaces that hold primaries. */
export function reachesEverywhere(spec: RelationSpec): boolean {
  return !spec.kind.namespaced || spec.namespace === 'any';
}

/** Whether some of a dependent's objects may be unable to have an owner reference to the primary. */
export function escapesOwner(primary: AnyKind, spec: KubernetesSpec): boolean {
  return primary.namespaced && reachesEverywhere(spec);
}

/** Whether the loss of this dependent is recorded rather than repaired. */
export function reportsLoss(spec: DependentSpec): boolean {
  return spec.onLost === 'report' || spec.onLost === 'deletePrimary';
}

/** Whether garbage collection alone cannot delete this dependent rightly. */
export function needsTeardown(topology: Topology, spec: DependentSpec): boolean {
  return (
    !!spec.external || topology.cleanup === 'ordered' || spec.onDelete === 'retain' || escapesOwner(topology.kind, spec)
  );
}

/** Whether a controller has dependents that only its state object can tell it not to delete after an orphan deletion. */
export function needsStateToDetectOrphaning({ kind, dependents = {} }: Topology): boolean {
  return Object.values(dependents).some((x) => !x.external && x.onDelete !== 'retain' && escapesOwner(kind, x));
}

/** The kind that holds a controller's state, if it has any. */
export function stateKind(topology: Topology): AnyKind | undefined {
  if (topology.state === 'secret') return Secret;
  const implied =
    needsStateToDetectOrphaning(topology) ||
    Object.values(topology.dependents ?? {}).some((x) => x.external || reportsLoss(x));
  return topology.state || implied ? ConfigMap : undefined;
}

/** The other kinds that may hold state from an earlier version. A move to a Secret is the usual one, and needs no key. */
export function formerStateKinds(topology: Topology): AnyKind[] {
  const former = [
    ...(topology.formerState === 'secret' ? [Secret] : []),
    ...(topology.formerState === 'configMap' || topology.state === 'secret' ? [ConfigMap] : []),
  ];
  return former.filter((kind) => kind !== stateKind(topology));
}

/** The external dependents that depend on a dependent, directly or not. */
export function externalsAfter({ dependents = {} }: Topology, name: string): string[] {
  const reached = new Set([name]);
  for (const parent of reached) {
    for (const [child, { dependsOn }] of Object.entries(dependents))
      if (dependsOn?.includes(parent)) reached.add(child);
  }
  return [...reached].filter((each) => each !== name && dependents[each]!.external);
}
