import { digest } from '../api/json.js';
import type { AnyKind } from '../api/kind.js';
import { safeName } from '../api/names.js';
import { keyOf, parseKey, type AnyObject, type ObjectKey } from '../api/object.js';
import type { Cache } from '../cache/cache.js';
import { TermIndex } from '../cache/term-index.js';
import type { ApiClient } from '../client/api-client.js';
import { ignoreNotFound } from '../client/errors.js';
import { setFinalizer } from './finalizers.js';
import { boundOwner, controllerOf, type Tracking } from './tracking.js';

/** The value of the dependent label on state objects. No dependent's name has a dot. */
export const stateLabel = 'crdsmith.state';

/** What a controller's state store is made from. */
export interface StateStoreOptions {
  readonly cache: Cache;
  readonly primaries: Cache;
  readonly tracking: Tracking;
  /** The names of each dependent in the cluster: the current one, then the former ones. */
  readonly dependents: readonly (readonly string[])[];
  /** Where the state of a cluster-scoped primary lives. */
  readonly ownNamespace: string;
  /** Whether state must outlive its primary's cleanup, and so carries the finalizer. */
  readonly held: boolean;
  /** Has a key looked at, whether or not there is a primary under it. */
  readonly visit: (key: string) => void;
}

/** Finds the ConfigMap or Secret that holds each primary's state, and lets go of it when it is no longer needed. */
export class StateStore {
  readonly options: StateStoreOptions;
  readonly #index = new TermIndex();

  constructor(options: StateStoreOptions) {
    this.options = options;
    const { cache, tracking, primaries, visit } = options;
    cache.onChange(({ key, after }) => {
      const owner = after && tracking.isLabelled(after, [stateLabel]) ? boundOwner(after) : undefined;
      this.#index.set(key, owner ? [owner.key] : []);
      if (owner && this.#needsRelease(after!) && primaries.get(owner.key)?.metadata.uid !== owner.uid) visit(owner.key);
    });
  }

  get kind(): AnyKind {
    return this.options.cache.spec.kind;
  }

  /** Whether any state object is filed under a primary's key. */
  has(key: string): boolean {
    return this.#index.has(key);
  }

  /** Where a primary's state is made, and where it was under former names. The uid keeps it from a successor's. */
  keysFor({ metadata }: AnyObject): ObjectKey[] {
    return this.options.tracking.controllers.map((controller) => ({
      name: safeName(`${metadata.name}-${controller}-state-${digest(metadata.uid, 8)}`, this.kind),
      namespace: metadata.namespace ?? this.options.ownNamespace,
    }));
  }

  /** A primary's state object. The server is asked if `live` is set, or if the cache has none. */
  async find(primary: AnyObject, client: ApiClient, live: boolean): Promise<AnyObject | undefined> {
    const { uid } = primary.metadata;
    const owned = (object: AnyObject | undefined): boolean => !!object && boundOwner(object)?.uid === uid;
    const cached = this.options.cache.getAll(this.#index.keys(keyOf(primary.metadata))).find(owned);
    if (cached && !live) return cached;
    for (const key of cached ? [cached.metadata] : this.keysFor(primary)) {
      const object = await client.get(this.kind, key);
      if (owned(object)) return object;
    }
    return undefined;
  }

  /**
   * Releases the state of primaries under this key whose cleanup is over. It comes after the primary's own finalizer
   * is removed, so that cleanup never runs without its state, and it is repeated after a crash between the two.
   */
  async sweep(key: string, client: ApiClient): Promise<void> {
    const { cache, primaries, tracking } = this.options;
    const inUse = (primary: AnyObject | undefined, uid: string): boolean =>
      primary?.metadata.uid === uid && (!primary.metadata.deletionTimestamp || tracking.holds(primary));
    for (const object of cache.getAll(this.#index.keys(key))) {
      const { uid } = boundOwner(object)!;
      if (!this.#needsRelease(object) || inUse(primaries.get(key), uid)) continue;
      if (inUse(await client.get(primaries.spec.kind, parseKey(key)), uid)) continue;
      // After an orphan deletion nothing else would ever delete it.
      if (!controllerOf(object)) await client.delete(this.kind, object.metadata);
      await setFinalizer(client, this.kind, object, tracking, false).catch(ignoreNotFound);
    }
  }

  #needsRelease(object: AnyObject): boolean {
    return this.options.tracking.holds(object) || (!controllerOf(object) && !object.metadata.deletionTimestamp);
  }
}
