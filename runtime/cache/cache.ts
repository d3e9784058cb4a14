import type { Transport } from '../client/transport.js';
import { field } from '../kube/json.js';
import { resourceName, type AnyKind } from '../kube/kind.js';
import { keyOf, parseKey, type AnyObject, type ObjectKey } from '../kube/object.js';
import { fieldMatcher, matchesLabels, parseSelector, type Requirement } from '../kube/selector.js';
import type { Logger } from '../telemetry/log.js';
import { Coverage } from './coverage.js';
import type { Informer } from './informer.js';
import type { CacheNormalizer } from './normalizer.js';
import type { Pacer } from './pacer.js';
import type { Store } from './store.js';
import { everywhere } from './stores.js';
import { TermIndex } from './term-index.js';

/** Which objects a cache holds. */
export interface CacheSpec {
  readonly kind: AnyKind;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly metadataOnly?: boolean | undefined;
  /** Holds all namespaces, whichever the operator is confined to. */
  readonly everywhere?: boolean | undefined;
  /** Holds this one namespace, whichever the operator is confined to. */
  readonly pinnedTo?: string | undefined;
  /** Its CRD may be missing. */
  readonly optional?: boolean | undefined;
}

/** What all caches of an operator share. */
export interface CacheDependencies {
  readonly transport: Transport;
  readonly pacer: Pacer;
  readonly normalizer: CacheNormalizer;
  readonly log: Logger;
  readonly watchTimeout: number;
}

/** One object appeared, changed or went. */
export interface Change {
  readonly key: string;
  readonly before: AnyObject | undefined;
  /** It can have the same resource version as `before`: a CRD's new default or field changes how an object reads. */
  readonly after: AnyObject | undefined;
  /** It comes from the first list, and so is no news. */
  readonly initial: boolean;
}

type ChangeListener = (change: Change) => void;

/** The uid of the object that a change takes away: it was deleted, is no longer selected, or has a successor. */
export function goneUid({ before, after }: Change): string | undefined {
  return before && before.metadata.uid !== after?.metadata.uid ? before.metadata.uid : undefined;
}

/** The objects of one kind and selector, in the namespaces that the operator watches. */
export class Cache {
  readonly spec: CacheSpec;
  /** True while every user of this cache can do without the CRD. */
  optional: boolean;
  readonly #dependencies: CacheDependencies;
  readonly #coverage: Coverage;
  readonly #labels: readonly Requirement[];
  readonly #fields: (object: AnyObject) => boolean;
  readonly #indexers: ChangeListener[] = [];
  readonly #listeners: ChangeListener[] = [];
  readonly #stateListeners: (() => void)[] = [];
  readonly #labelIndexes = new Map<string, TermIndex>();
  #started = false;

  constructor(spec: CacheSpec, dependencies: CacheDependencies) {
    this.spec = spec;
    this.optional = spec.optional ?? false;
    this.#dependencies = dependencies;
    this.#labels = parseSelector(spec.labelSelector);
    this.#fields = fieldMatcher(spec.fieldSelector);
    this.#coverage = new Coverage(spec, {
      ...dependencies,
      normalize: (object) => this.#normalize(object),
      alike: (a, b) => dependencies.normalizer.alike(a, b),
      isOptional: () => this.optional,
      onChange: (key, before, after, initial) => this.#emit({ key, before, after, initial }),
      onState: () => this.#stateListeners.forEach((listener) => listener()),
    });
  }

  /**
   * Keeps an index or other derived data up to date. All of these have run before any `onChange` listener does. One may
   * also wake a primary, whose reconcile starts only after them all, but must not read another's index.
   */
  addIndexer(indexer: ChangeListener): void {
    this.#indexers.push(indexer);
  }

  /** Hears of each change, when every index over this cache shows it already. */
  onChange(listener: ChangeListener): void {
    this.#listeners.push(listener);
  }

  /** Hears the uid of each object that leaves this cache, so that what is remembered of it can go. */
  onGone(forget: (uid: string) => void): void {
    this.addIndexer((change) => {
      const uid = goneUid(change);
      if (uid !== undefined) forget(uid);
    });
  }

  /** Called when a namespace is filled, caught up or dropped, and when the CRD comes or goes. */
  onState(listener: () => void): void {
    this.#stateListeners.push(listener);
  }

  /**
   * Starts and stops informers so that exactly these namespaces are held. `undefined` means all. With `share` they are
   * read from one watch of the whole cluster, if the operator has the right.
   */
  cover(namespaces: readonly string[] | undefined, share = false): void {
    const { kind, pinnedTo } = this.spec;
    this.#started = true;
    if (pinnedTo) this.#coverage.set([pinnedTo], false);
    else if (namespaces && kind.namespaced && !this.spec.everywhere) this.#coverage.set(namespaces, share);
    else this.#coverage.set([everywhere], false);
    for (const listener of this.#stateListeners) listener();
  }

  stop(): void {
    this.#coverage.stop();
  }

  /** The watched namespaces. `undefined` stands for all. */
  get namespaces(): (string | undefined)[] {
    return this.#coverage.namespaces.map((namespace) => namespace || undefined);
  }

  /** Whether objects of this namespace are watched. */
  covers(namespace: string | undefined): boolean {
    return this.#coverage.informerFor(namespace) !== undefined;
  }

  /** Whether all that a primary in this namespace can read is filled. Without a namespace: whether everything is. */
  synced(namespace?: string): boolean {
    return this.#all(namespace, ({ stores }) => stores.filled(namespace));
  }

  /** Like `synced`, but it is also false until the last `catchUp()` has finished. */
  current(namespace?: string): boolean {
    return this.#all(namespace, ({ stores, caughtUp }) => caughtUp && stores.filled(namespace));
  }

  /** Has the watches read all that has been written so far, by anyone. */
  catchUp(): void {
    for (const informer of this.#coverage.informers) informer.catchUp();
  }

  /** Throws unless `synced`. The watched namespaces can change while a reconcile runs; empty would be a lie. */
  assertSynced(namespace: string | undefined): void {
    if (this.synced(namespace)) return;
    const place = namespace === undefined ? 'every namespace' : `namespace ${namespace}`;
    const advice =
      namespace === undefined || this.covers(namespace)
        ? ' yet'
        : '. Add it to "namespaces", or set "namespace: any" on the relation';
    throw new Error(`The operator does not watch ${resourceName(this.spec.kind)} in ${place}${advice}`);
  }

  /** Whether the CRD of an optional kind is missing. */
  get missing(): boolean {
    return this.optional && [...this.#coverage.informers].some((informer) => informer.missing);
  }

  get size(): number {
    return this.#stores().reduce((sum, store) => sum + store.size, 0);
  }

  /** The faults that keep watches from running. */
  faults(): string[] {
    return [...this.#coverage.informers].flatMap(({ problem }) => problem ?? []);
  }

  get(key: string): AnyObject | undefined {
    return this.#storeFor(parseKey(key).namespace)?.get(key);
  }

  /** The objects under these keys, in key order, so that results never depend on the order of arrival. */
  getAll(keys: Iterable<string>): AnyObject[] {
    return [...keys].sort().flatMap((key) => this.get(key) ?? []);
  }

  *entries(): Iterable<[string, AnyObject]> {
    for (const store of this.#stores()) yield* store.entries();
  }

  /** The objects that match a selector, in one namespace or in all. */
  select(requirements: readonly Requirement[], namespace: string | undefined): AnyObject[] {
    const narrow = requirements.find(({ operator }) => operator === 'In');
    const keys = narrow
      ? (narrow.values ?? []).flatMap((value) => this.#labelIndex(narrow.key).keys(`${namespace ?? ''}/${value}`))
      : this.#labelIndex('').keys(`${namespace ?? ''}/`);
    return this.getAll(new Set(keys)).filter(({ metadata }) => matchesLabels(requirements, metadata.labels));
  }

  /** Whether the server would send this object to this cache's watch. */
  matches(object: AnyObject): boolean {
    return matchesLabels(this.#labels, object.metadata.labels) && this.#fields(object);
  }

  /** Takes a response to a request that left at `sent`, by `performance.now()`. */
  observe(object: AnyObject, sent: number = performance.now()): void {
    const { namespace, resourceVersion } = object.metadata;
    const store = this.#storeFor(namespace);
    const key = keyOf(object.metadata);
    if (store?.isNews(key, resourceVersion)) {
      store.observe(key, resourceVersion, this.matches(object) ? this.#normalize(object) : undefined, sent);
    } else if (store?.get(key)?.metadata.resourceVersion === resourceVersion) {
      store.revise(key, this.#normalize(object), sent);
    }
  }

  observeDeletion(key: ObjectKey, uid: string): void {
    this.#storeFor(key.namespace)?.observeDeletion(keyOf(key), uid);
  }

  #all(namespace: string | undefined, holds: (informer: Informer) => boolean): boolean {
    if (namespace === undefined) return this.#started && [...this.#coverage.informers].every(holds);
    const informer = this.#coverage.informerFor(namespace);
    return !!informer && holds(informer);
  }

  #storeFor(namespace: string | undefined): Store | undefined {
    return this.#coverage.informerFor(namespace)?.stores.storeFor(namespace);
  }

  #stores(): Store[] {
    return this.#coverage.namespaces.map((namespace) => this.#storeFor(namespace)!);
  }

  #normalize(object: AnyObject): AnyObject {
    return this.#dependencies.normalizer.normalize(object, this.spec.metadataOnly ?? false);
  }

  #emit(change: Change): void {
    this.#tell(this.#indexers, change);
    this.#tell(this.#listeners, change);
  }

  #tell(listeners: readonly ChangeListener[], change: Change): void {
    for (const listener of listeners) {
      // The store has changed already, so whoever were skipped would never hear of it.
      try {
        listener(change);
      } catch (error) {
        this.#dependencies.log.error({ err: error }, `Cannot handle a change of ${this.spec.kind.kind} ${change.key}`);
      }
    }
  }

  /** Files objects by one label's value, with and without their namespace. The empty label files them all. */
  #labelIndex(label: string): TermIndex {
    const existing = this.#labelIndexes.get(label);
    if (existing) return existing;
    const index = new TermIndex();
    const file = (key: string, object: AnyObject | undefined): void => {
      const value = object && (label ? (field(object.metadata.labels, label) as string | undefined) : '');
      index.set(key, value === undefined ? [] : [`/${value}`, `${object?.metadata.namespace ?? ''}/${value}`]);
    };
    for (const [key, object] of this.entries()) file(key, object);
    this.#indexers.unshift(({ key, after }) => file(key, after));
    this.#labelIndexes.set(label, index);
    return index;
  }
}
