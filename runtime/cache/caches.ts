import type { Observer } from '../client/api-client.js';
import { append } from '../kube/collections.js';
import { groupOf, type AnyKind } from '../kube/kind.js';
import type { AnyObject, ObjectKey } from '../kube/object.js';
import { Cache, type CacheDependencies, type CacheSpec } from './cache.js';

/** Hands out one cache for each kind, scope and selector, and shows them all what the client learns. */
export class Caches implements Observer {
  readonly #dependencies: CacheDependencies;
  readonly #confined: boolean;
  readonly #byId = new Map<string, Cache>();
  readonly #byKind = new Map<string, Cache[]>();

  /** `confined` says whether the operator is limited to some namespaces. */
  constructor(dependencies: CacheDependencies, confined: boolean) {
    this.#dependencies = dependencies;
    this.#confined = confined;
  }

  get all(): Cache[] {
    return [...this.#byId.values()];
  }

  acquire(spec: CacheSpec): Cache {
    const { kind, labelSelector = '', fieldSelector = '' } = spec;
    const scope = spec.pinnedTo ?? (this.#confined && kind.namespaced && !!spec.everywhere);
    const id = JSON.stringify([kind.apiVersion, kind.kind, labelSelector, fieldSelector, !!spec.metadataOnly, scope]);
    let cache = this.#byId.get(id);
    if (!cache) {
      this.#byId.set(id, (cache = new Cache(spec, this.#dependencies)));
      append(this.#byKind, kind.kind, cache);
    }
    cache.optional &&= spec.optional ?? false;
    return cache;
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
