import type { Observer } from '../client/api-client.js';
import { append } from '../kube/collections.js';
import { groupOf, type AnyKind } from '../kube/kind.js';
import type { AnyObject, ObjectKey } from '../kube/object.js';
import { Cache, type CacheDependencies, type CacheSpec } from './cache.js';

/** Hands out one cache for each kind, scope and selector, and shows them all what the client learns. */
export class Caches implements Observer {
  readonly #dependencies: CacheDependencies;
  readonly #confined: boolean;
  readonly #onState: () => void;
  readonly #byId = new Map<string, { readonly cache: Cache; users: number }>();
  readonly #byKind = new Map<string, Cache[]>();
  #scope: Parameters<Cache['cover']> | undefined;

  /** `confined` says whether the operator is limited to some namespaces. `onState` hears what any cache's does. */
  constructor(dependencies: CacheDependencies, confined: boolean, onState: () => void) {
    this.#dependencies = dependencies;
    this.#confined = confined;
    this.#onState = onState;
  }

  get all(): Cache[] {
    return [...this.#byId.values()].map(({ cache }) => cache);
  }

  /** The cache for a spec. A new one starts its watches as soon as the namespaces are known. */
  acquire(spec: CacheSpec): Cache {
    const { kind, labelSelector = '', fieldSelector = '' } = spec;
    const scope = spec.pinnedTo ?? (this.#confined && kind.namespaced && !!spec.everywhere);
    const id = JSON.stringify([kind.apiVersion, kind.kind, labelSelector, fieldSelector, !!spec.metadataOnly, scope]);
    const shared = this.#byId.get(id);
    if (shared) {
      shared.users++;
      shared.cache.optional &&= spec.optional ?? false;
      return shared.cache;
    }
    const cache = new Cache(spec, this.#dependencies);
    this.#byId.set(id, { cache, users: 1 });
    append(this.#byKind, kind.kind, cache);
    cache.onState(this.#onState);
    if (this.#scope) cache.cover(...this.#scope);
    return cache;
  }

  /** Undoes one `acquire`. A cache that has lost its last user stops, and goes together with its listeners. */
  release(cache: Cache): void {
    for (const [id, shared] of this.#byId) {
      if (shared.cache !== cache || --shared.users > 0) continue;
      const { kind } = cache.spec.kind;
      cache.stop();
      this.#byId.delete(id);
      this.#byKind.set(
        kind,
        this.#byKind.get(kind)!.filter((other) => other !== cache),
      );
    }
  }

  /** Has every cache, those acquired later too, hold these namespaces. See `Cache.cover`. */
  cover(namespaces: readonly string[] | undefined, share: boolean): void {
    this.#scope = [namespaces, share];
    for (const cache of this.all) cache.cover(namespaces, share);
  }

  observed(kind: AnyKind, object: AnyObject, sent?: number): void {
    for (const cache of this.#byKind.get(kind.kind) ?? []) {
      if (cache.spec.kind.apiVersion === kind.apiVersion) cache.observe(object, sent);
    }
  }

  deleted(kind: AnyKind, key: ObjectKey, uid: string): void {
    for (const cache of this.#byKind.get(kind.kind) ?? []) {
      if (groupOf(cache.spec.kind) === groupOf(kind)) cache.observeDeletion(key, uid);
    }
  }
}
