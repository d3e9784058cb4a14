import type { ReferrerMapper } from '../authoring/mappers.js';
import type { Cache, Change } from '../cache/cache.js';
import { messageOf } from '../kube/errors.js';
import { describe, type AnyKind } from '../kube/kind.js';
import { keyOf, type AnyObject } from '../kube/object.js';
import type { Logger } from '../telemetry/log.js';
import { reachesEverywhere, type ReferrerSpec } from '../topology/topology.js';
import { wakeBoth, type Wake } from './wake.js';

/** What a referrer relation is made from. */
export interface ReferrersOptions {
  readonly name: string;
  readonly spec: ReferrerSpec;
  readonly primaryKind: AnyKind;
  readonly mapper: ReferrerMapper<AnyObject>;
  readonly cache: Cache;
  readonly wake: Wake;
  readonly log: Logger;
}

/** The objects that name a primary, indexed by that primary. */
export class Referrers {
  readonly #options: ReferrersOptions;
  /** The primaries that each object names. */
  readonly #named = new Map<string, readonly string[]>();
  /** Each primary's referrers, kept in order: one with thousands is reconciled far too often to sort them each time. */
  readonly #lists = new Map<string, AnyObject[]>();

  constructor(options: ReferrersOptions) {
    this.#options = options;
    options.cache.addIndexer((change) => this.#changed(change));
  }

  /** The objects that name this primary, in order of namespace and name. */
  get({ metadata }: AnyObject): AnyObject[] {
    const { cache, spec } = this.#options;
    cache.assertSynced(reachesEverywhere(spec) ? undefined : metadata.namespace);
    return this.#lists.get(keyOf(metadata))?.slice() ?? [];
  }

  #changed(change: Change): void {
    const { name, log, wake } = this.#options;
    const { key, after } = change;
    const before = this.#named.get(key) ?? [];
    let primaries: readonly string[] = [];
    try {
      if (after) primaries = this.#map(after);
    } catch (error) {
      // It stays where it was filed: vanishing from a primary's referrers could make that primary delete things.
      primaries = before;
      log.error(
        { err: error },
        `The mapper "${name}" failed on ${describe(after!, after!.metadata)}: ${messageOf(error)}`,
      );
    }
    for (const primary of before) if (!primaries.includes(primary)) this.#file(primary, key, undefined);
    for (const primary of primaries) this.#file(primary, key, after);
    if (primaries.length > 0) this.#named.set(key, primaries);
    else this.#named.delete(key);
    wakeBoth(wake, before, primaries, change);
  }

  /** Puts an object in its place in a primary's list, or without one removes what is there. */
  #file(primary: string, key: string, object: AnyObject | undefined): void {
    const list = this.#lists.get(primary) ?? [];
    let place = 0;
    for (let end = list.length; place < end;) {
      const middle = (place + end) >> 1;
      if (keyOf(list[middle]!.metadata) < key) place = middle + 1;
      else end = middle;
    }
    const present = place < list.length && keyOf(list[place]!.metadata) === key;
    list.splice(place, Number(present), ...(object ? [object] : []));
    if (list.length > 0) this.#lists.set(primary, list);
    else this.#lists.delete(primary);
  }

  #map(object: AnyObject): string[] {
    const { mapper, primaryKind, spec } = this.#options;
    const home = object.metadata.namespace;
    const keys = [mapper(object) ?? []].flat().filter(({ name }) => name);
    const terms = keys.map(({ name, namespace }) => {
      if (!primaryKind.namespaced) return name;
      namespace ||= home;
      if (namespace === undefined) throw new Error(`it gave no namespace for the ${primaryKind.kind} "${name}"`);
      if (namespace !== home && !reachesEverywhere(spec)) {
        throw new Error(`it names namespace ${namespace}. Set "namespace: any" on the referrer to allow that`);
      }
      return keyOf({ name, namespace });
    });
    return [...new Set(terms)];
  }
}
