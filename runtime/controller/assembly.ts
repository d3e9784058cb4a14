import type { Index } from '../authoring/context.js';
import type { AnyModel, ControllerDefinition } from '../authoring/definition.js';
import type { Dependent, ExternalDependent } from '../authoring/dependent.js';
import type { ManyReferenceMapper, ReferrerMapper } from '../authoring/mappers.js';
import { checkInterval } from '../authoring/numbers.js';
import type { Reconciler } from '../authoring/reconciler.js';
import type { Cache, CacheSpec } from '../cache/cache.js';
import type { ApiClient } from '../client/api-client.js';
import type { DependentNode } from '../dependents/dependent-node.js';
import { ExternalNode } from '../dependents/external/external-node.js';
import { KubernetesNode } from '../dependents/kubernetes/kubernetes-node.js';
import { OwnedObjects } from '../dependents/kubernetes/owned-objects.js';
import { LoopDetector } from '../inspect/loop-detector.js';
import { isSecret, type AnyKind } from '../kube/kind.js';
import type { AnyObject } from '../kube/object.js';
import { allOf } from '../kube/selector.js';
import { FormerOwners } from '../ownership/former-owners.js';
import { storedNames, Ownership } from '../ownership/ownership.js';
import { defaultRestoreWait } from '../ownership/restore.js';
import { Troubles } from '../reconcile/troubles.js';
import { maintainIndex } from '../relations/author-index.js';
import { Reference } from '../relations/reference.js';
import { Referrers } from '../relations/referrers.js';
import type { Wake } from '../relations/wake.js';
import { FormerState } from '../state/former-state.js';
import { recordsExternals } from '../state/state-format.js';
import { StateInheritance } from '../state/state-inheritance.js';
import { StateStore } from '../state/state-store.js';
import type { Logger } from '../telemetry/log.js';
import { RepeatLog } from '../telemetry/repeats.js';
import {
  externalsAfter,
  reportsLoss,
  needsTeardown,
  reachesEverywhere,
  readsOnChange,
  relationsOf,
  stateKind,
  type DependentSpec,
  type RelationSpec,
  type Topology,
} from '../topology/topology.js';
import type { Host } from './host.js';

/** How the parts of a controller reach its queue. */
export interface Wakers {
  relation(name: string): Wake;
  visit(key: string): void;
}

/** One controller's topology and code, joined to caches: all that a reconcile works with. */
export class Assembly {
  readonly host: Host;
  readonly topology: Topology;
  readonly reconciler: Reconciler<AnyModel>;
  readonly ownership: Ownership;
  readonly log: Logger;
  readonly client: ApiClient;
  readonly loops: LoopDetector;
  readonly repeats: RepeatLog;
  readonly troubles: Troubles = new Troubles();
  readonly primaries: Cache;
  readonly nodes: readonly DependentNode[];
  /** The instance of each dependent's class. */
  readonly code = new Map<string, unknown>();
  readonly references = new Map<string, Reference>();
  readonly referrers = new Map<string, Referrers>();
  readonly indexes = new Map<Index<unknown>, (term: string) => AnyObject[]>();
  readonly state: StateStore | undefined;
  readonly formerState: FormerState;
  readonly inheritance: StateInheritance | undefined;
  readonly restoreWait: number;
  readonly needsFinalizer: boolean;
  /** Each cache that a reconcile can read, and whether it can read beyond its primary's namespace. */
  readonly caches: { readonly cache: Cache; readonly wide: boolean }[] = [];
  readonly #parts: ControllerDefinition['parts'];
  readonly #wakers: Wakers;
  readonly #formerOwners: FormerOwners;

  constructor({ topology, parts }: ControllerDefinition, host: Host, wakers: Wakers) {
    const { kind, dependents = {}, references = {}, referrers = {} } = topology;
    this.host = host;
    this.topology = topology;
    this.#parts = parts;
    this.#wakers = wakers;
    this.reconciler = new parts.reconciler();
    this.ownership = new Ownership(host.operator, topology, host.shardSelector);
    this.log = host.log.child({ controller: topology.name });
    this.repeats = new RepeatLog(this.log);
    this.client = host.client.with({ fieldManager: this.ownership.manager });
    this.loops = new LoopDetector(this.log, this.client, this.ownership.managers);
    this.needsFinalizer =
      !!this.reconciler.cleanup || Object.values(dependents).some((x) => needsTeardown(topology, x));
    const { labelSelector, fieldSelector, indexes = [] } = this.reconciler.options;
    const primaries = this.#acquire(
      { kind, labelSelector: allOf(labelSelector, host.shardSelector), fieldSelector },
      false,
    );
    this.primaries = primaries;
    this.#formerOwners = new FormerOwners(primaries);
    this.restoreWait = host.overrides.restoreWait ?? defaultRestoreWait;

    // An index reads every object whole, so the Secrets under one cannot be read only when a primary names them.
    const indexesSecrets = !isSecret(kind) && indexes.some((index) => isSecret(index.kind));
    for (const [name, declared] of Object.entries(references)) {
      const spec = indexesSecrets && readsOnChange(declared) ? { ...declared, cache: 'full' as const } : declared;
      const metadataOnly = spec.cache === 'metadata' || readsOnChange(spec);
      const cache = spec.cache === 'none' ? undefined : this.#relationCache(spec, { metadataOnly });
      const mapper = parts.mappers![name] as ManyReferenceMapper<AnyObject>;
      this.references.set(name, new Reference({ name, spec, mapper, primaries, cache, wake: this.#wake(name, spec) }));
    }
    for (const [name, spec] of Object.entries(referrers)) {
      const cache = this.#relationCache(spec, { metadataOnly: spec.cache === 'metadata' });
      const mapper = parts.mappers![name] as ReferrerMapper<AnyObject>;
      const wake = this.#wake(name, spec);
      this.referrers.set(name, new Referrers({ name, spec, primaryKind: kind, mapper, cache, wake, log: this.log }));
    }
    this.nodes = Object.entries(dependents).map(([name, spec]) => this.#node(name, spec));
    for (const index of indexes)
      this.indexes.set(index, maintainIndex(index, this.#indexedCache(index.kind), this.log));
    this.state = this.#stateStore();
    this.formerState = new FormerState(topology, this.ownership, host.ownNamespace);
    this.inheritance =
      this.state &&
      new StateInheritance({
        store: this.state,
        formerState: this.formerState,
        formerOwners: this.#formerOwners,
        reportingLoss: this.nodes.filter(({ spec }) => reportsLoss(spec)).flatMap(namesOf),
        hasCleanup: !!this.reconciler.cleanup,
        restoreWait: this.restoreWait,
      });
  }

  /** Whether every cache that a primary in this namespace can read is filled and current. */
  ready(namespace: string | undefined): boolean {
    return this.caches.every(({ cache, wide }) => cache.current(wide ? undefined : namespace));
  }

  /** The kind of a relation's objects, or without a name the primary's. */
  kindOf(relation: string | undefined): AnyKind | undefined {
    const spec = relation === undefined ? this.topology : relationsOf(this.topology)[relation];
    return spec && 'kind' in spec ? spec.kind : undefined;
  }

  #acquire(spec: CacheSpec, wide: boolean): Cache {
    const cache = this.host.caches.acquire(spec);
    this.caches.push({ cache, wide });
    return cache;
  }

  #relationCache(spec: RelationSpec, extra: Partial<CacheSpec>): Cache {
    const { kind, selector: labelSelector, fieldSelector, optional } = spec;
    const everywhere = spec.namespace === 'any';
    return this.#acquire(
      { kind, labelSelector, fieldSelector, optional, everywhere, ...extra },
      reachesEverywhere(spec),
    );
  }

  #wake(name: string, spec: { readonly trigger?: boolean }): Wake {
    return spec.trigger === false ? () => undefined : this.#wakers.relation(name);
  }

  #node(name: string, spec: DependentSpec): DependentNode {
    const Code = this.#parts.dependents?.[name];
    const code: unknown = Code && new Code();
    this.code.set(name, code);
    if (spec.external && code)
      checkInterval(
        `The pollInterval of ${this.topology.name}'s ${name}`,
        (code as ExternalDependent<AnyModel, string>).pollInterval,
      );
    if (spec.external)
      return new ExternalNode(
        name,
        spec,
        code as ExternalDependent<AnyModel, string>,
        externalsAfter(this.topology, name),
      );
    const { ownership, primaries } = this;
    const cache = this.#relationCache(spec, { labelSelector: allOf(ownership.shardSelector, spec.selector) });
    const objects = new OwnedObjects({
      name,
      spec,
      ownership,
      cache,
      primaries,
      formerOwners: this.#formerOwners,
      wake: this.#wake(name, spec),
    });
    return new KubernetesNode(
      objects,
      code as Dependent<AnyModel, string> | undefined,
      this.topology.cleanup === 'ordered',
    );
  }

  #indexedCache(kind: AnyKind): Cache {
    const { cache } =
      this.caches.find(
        ({ cache: { spec } }) => spec.kind.kind === kind.kind && spec.kind.apiVersion === kind.apiVersion,
      ) ?? {};
    if (!cache)
      throw new Error(
        `${this.topology.name} has an index over ${kind.kind}, which is neither its primary nor a cached relation`,
      );
    this.caches.push({ cache, wide: true });
    return cache;
  }

  #stateStore(): StateStore | undefined {
    const kind = stateKind(this.topology);
    if (!kind) return undefined;
    const { ownership, primaries, topology, log } = this;
    const { ownNamespace } = this.host;
    const pinnedTo = topology.kind.namespaced ? undefined : ownNamespace;
    const cache = this.#acquire({ kind, labelSelector: ownership.shardSelector, pinnedTo }, false);
    // The next version may drop a retired dependent, and with it the rights to take a finalizer off its state.
    const alwaysHeld =
      !!this.reconciler.cleanup || this.nodes.some(({ spec }) => !spec.retired && needsTeardown(topology, spec));
    return new StateStore({
      dependents: this.nodes.map(namesOf),
      cache,
      primaries,
      ownership,
      ownNamespace,
      isHeld: (content) => alwaysHeld || (this.needsFinalizer && recordsExternals(content)),
      visit: (key) => this.#wakers.visit(key),
      log,
    });
  }
}

function namesOf({ name, spec }: DependentNode): string[] {
  return storedNames({ name, formerly: spec.formerly });
}
