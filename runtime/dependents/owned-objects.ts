import { describe } from '../api/kind.js';
import { keyOf, versionOf, type AnyObject } from '../api/object.js';
import type { Cache } from '../cache/cache.js';
import { TermIndex } from '../cache/term-index.js';
import { ignoreNotFound, isStale } from '../client/errors.js';
import { reachesEverywhere, type KubernetesSpec } from '../model/topology.js';
import { wakeBoth, type Wake } from '../relations/wake.js';
import { goneVersion, type Pass } from './pass.js';
import { shardPatch, trackingPatch } from './retracking.js';
import { annotations, storedNames, type Tracking } from './tracking.js';

/** What one Kubernetes dependent is made from. */
export interface OwnedObjectsOptions {
  readonly name: string;
  readonly spec: KubernetesSpec;
  readonly tracking: Tracking;
  readonly cache: Cache;
  readonly wake: Wake;
}

const tries = 5;

/** Finds the objects that one dependent has made for a primary, and gets rid of them without ever hitting another. */
export class OwnedObjects {
  readonly name: string;
  /** The dependent's name in the cluster, and then its former ones. */
  readonly names: readonly string[];
  readonly spec: KubernetesSpec;
  readonly tracking: Tracking;
  readonly cache: Cache;
  readonly #index = new TermIndex();

  constructor({ name, spec, tracking, cache, wake }: OwnedObjectsOptions) {
    this.name = name;
    this.names = storedNames({ name, formerly: spec.formerly });
    this.spec = spec;
    this.tracking = tracking;
    this.cache = cache;
    cache.onChange((change) => {
      const { key, after } = change;
      const owner = after && tracking.isLabelled(after, this.names) ? tracking.ownerOf(after) : undefined;
      const owners = owner ? [owner.key] : [];
      wakeBoth(wake, this.#index.set(key, owners), owners, change);
    });
  }

  /** An object's key in its dependent. */
  keyOf({ metadata }: AnyObject): string {
    return this.spec.many ? (metadata.annotations?.[annotations.key] ?? '') : '';
  }

  title(object: { readonly metadata: { readonly name: string; readonly namespace?: string | undefined } }): string {
    return describe(this.spec.kind, object.metadata);
  }

  cached(primary: AnyObject): AnyObject[] {
    this.cache.assertSynced(reachesEverywhere(this.spec) ? undefined : primary.metadata.namespace);
    return this.cache.getAll(this.#index.keys(keyOf(primary.metadata))).filter((x) => this.tracking.owns(primary, x));
  }

  /** Asks the server, in all shards. */
  async live({ primary, client }: Pass): Promise<AnyObject[]> {
    const home = reachesEverywhere(this.spec) ? undefined : primary.metadata.namespace;
    const labelSelector = this.tracking.selectorFor(primary);
    const lists = (home ? [home] : this.cache.namespaces).map((namespace) =>
      client.list(this.spec.kind, { namespace, labelSelector }).catch(ignoreNotFound),
    );
    return (await Promise.all(lists))
      .flatMap((list) => list ?? [])
      .filter((object) => this.tracking.isLabelled(object, this.names) && this.tracking.owns(primary, object));
  }

  /** Reads an object again after a write to it was refused as stale, and corrects the cache if it is gone. */
  async reread({ client }: Pass, { metadata }: Pick<AnyObject, 'metadata'>): Promise<AnyObject | undefined> {
    const live = await client.get(this.spec.kind, metadata);
    if (live?.metadata.uid !== metadata.uid) this.cache.observeDeletion(metadata, metadata.uid);
    return live;
  }

  /**
   * Deletes an object, or only takes our marks off it. Returns it if it is still terminating. Each write is tied to the
   * version whose ownership was checked, so an object that has just been orphaned or handed over is left alone.
   */
  async discard(pass: Pass, object: AnyObject, action: 'delete' | 'release'): Promise<AnyObject | undefined> {
    const { primary, client, plan } = pass;
    const { kind } = this.spec;
    const { uid } = object.metadata;
    plan?.push({ action, dependent: this.name, kind: kind.kind, object: keyOf(object.metadata), fields: [] });
    let current: AnyObject | undefined = object;
    for (let attempt = 1; current?.metadata.uid === uid && this.tracking.owns(primary, current); attempt++) {
      try {
        let remains: AnyObject | undefined;
        const { metadata } = current;
        if (action === 'release')
          await client.patch(kind, metadata, trackingPatch(current, undefined, primary.metadata.uid, this.tracking)!);
        else remains = await client.remove(kind, metadata, { resourceVersion: metadata.resourceVersion });
        pass.saw(this.name, remains ? versionOf(remains) : goneVersion(uid));
        return plan ? undefined : remains;
      } catch (error) {
        if (!isStale(error) || attempt === tries) throw error;
        current = await this.reread(pass, object);
      }
    }
    return undefined;
  }

  /** Relabels the primary's objects that are still in another shard, where this replica's cache cannot see them. */
  async joinShard(pass: Pass): Promise<void> {
    for (const object of this.cache.missing ? [] : await this.live(pass)) {
      const patch = shardPatch(object, pass.primary, this.tracking);
      if (patch) await pass.client.patch(this.spec.kind, object.metadata, patch).catch(ignoreNotFound);
    }
  }
}
