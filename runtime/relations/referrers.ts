import { messageOf } from '../api/concurrency.js';
import { describe, type AnyKind } from '../api/kind.js';
import { keyOf, type AnyObject } from '../api/object.js';
import type { Cache, Change } from '../cache/cache.js';
import { TermIndex } from '../cache/term-index.js';
import type { ReferrerMapper } from '../model/mappers.js';
import { reachesEverywhere, type ReferrerSpec } from '../model/topology.js';
import type { Logger } from '../telemetry/log.js';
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
  readonly #index = new TermIndex();

  constructor(options: ReferrersOptions) {
    this.#options = options;
    options.cache.onChange((change) => this.#changed(change));
  }

  /** The objects that name this primary, in order of namespace and name. */
  get({ metadata }: AnyObject): AnyObject[] {
    const { cache, spec } = this.#options;
    cache.assertSynced(reachesEverywhere(spec) ? undefined : metadata.namespace);
    return cache.getAll(this.#index.keys(keyOf(metadata)));
  }

  #changed(change: Change): void {
    const { name, log, wake } = this.#options;
    const { key, after } = change;
    let primaries: readonly string[] = [];
    try {
      if (after) primaries = this.#map(after);
    } catch (error) {
      // It stays where it was filed: vanishing from a primary's referrers could make that primary delete things.
      primaries = this.#index.terms(key);
      log.error(
        { err: error },
        `The mapper "${name}" failed on ${describe(after!, after!.metadata)}: ${messageOf(error)}`,
      );
    }
    wakeBoth(wake, this.#index.set(key, primaries), primaries, change);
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
