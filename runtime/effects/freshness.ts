import type { Cache } from '../cache/cache.js';
import type { ApiClient } from '../client/api-client.js';
import { sameContent, withUid } from '../kube/content.js';
import { jsonEqual } from '../kube/json.js';
import { keyOf, versionOf, type AnyObject } from '../kube/object.js';
import { isPaused } from '../ownership/pause.js';
import type { OwnWrites } from './own-writes.js';

/** Ends a reconcile whose view has turned out to be older than the server's. Another follows. */
export class SupersededError extends Error {
  constructor() {
    super('The cache was behind the server');
  }
}

/** One reconcile's view of its primary, and the check that the server has not moved on from that view. */
export class Freshness {
  readonly #primaries: Cache;
  readonly #client: ApiClient;
  readonly #ownWrites: OwnWrites;
  #primary: AnyObject;
  #superseded = false;
  #confirmation: Promise<void> | undefined;

  constructor(primary: AnyObject, primaries: Cache, client: ApiClient, ownWrites: OwnWrites) {
    this.#primary = primary;
    this.#primaries = primaries;
    this.#client = client;
    this.#ownWrites = ownWrites;
  }

  /** The primary as this reconcile sees it. */
  get primary(): AnyObject {
    return this.#primary;
  }

  /** Whether `supersede` was called, even if the author's code has swallowed its error. */
  get superseded(): boolean {
    return this.#superseded;
  }

  /** The cache's latest version of the primary, or nothing if it is gone or another has its name. */
  cachedPrimary(): AnyObject | undefined {
    const { metadata } = this.#primary;
    return withUid(this.#primaries.get(keyOf(metadata)), metadata.uid);
  }

  /** Goes on from a later version of the primary. Only for a write of our own, before any of the author's code runs. */
  advanceTo(primary: AnyObject): void {
    this.#primary = primary;
  }

  /** Ends this reconcile in favour of one with fresher caches. */
  supersede(): never {
    this.#superseded = true;
    throw new SupersededError();
  }

  /** Throws unless the server still has the primary as this reconcile sees it. Comes before all that cannot be undone. */
  confirmPrimary(): Promise<void> {
    // Only callers at the same moment share an answer: an old one would say nothing of now.
    return (this.#confirmation ??= this.#confirm().finally(() => (this.#confirmation = undefined)));
  }

  /** Reads the primary from the server, even after a timeout, and tells the cache if it is gone. */
  async rereadPrimary(): Promise<AnyObject | undefined> {
    const { metadata } = this.#primary;
    const live = await this.#client.with({ signal: undefined }).get(this.#primaries.spec.kind, metadata);
    if (live?.metadata.uid === metadata.uid) return live;
    this.#primaries.observeDeletion(metadata, metadata.uid);
    return undefined;
  }

  async #confirm(): Promise<void> {
    const live = await this.rereadPrimary();
    if (!live || live.metadata.deletionTimestamp || !this.#primaries.matches(live)) this.supersede();
    const { generation, labels, annotations } = this.#primary.metadata;
    const ours = versionOf(live) === versionOf(this.#primary) || this.#ownWrites.produced(versionOf(live));
    const alike =
      generation !== undefined && jsonEqual([labels, annotations], [live.metadata.labels, live.metadata.annotations]);
    if (live.metadata.generation !== generation || isPaused(live) || !(ours || alike)) this.supersede();
    // Just after a CRD gains a field, an old watch still prunes it: equal versions do not prove equal content. The
    // cache has taken in the answer, and its copy has been through the same transform as the one that we saw.
    const cached = this.cachedPrimary();
    if (!sameContent(cached && versionOf(cached) === versionOf(live) ? cached : live, this.#primary)) this.supersede();
  }
}
