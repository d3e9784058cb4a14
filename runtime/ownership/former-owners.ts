import type { Cache } from '../cache/cache.js';
import type { ApiClient } from '../client/api-client.js';
import { forEachConcurrently } from '../kube/concurrency.js';
import { keyOf, parseKey, type AnyObject } from '../kube/object.js';
import type { Restore } from './restore.js';

/** The primary that an object says it was made for. A label gives only its uid; an annotation its key too. */
export interface RecordedOwner {
  readonly uid: string;
  readonly key?: string | undefined;
}

/** Asks the server whether the primaries that objects were made for still exist. */
export class FormerOwners {
  readonly #primaries: Cache;
  /** The key of each primary by uid, as last listed. A restore asks about thousands, and they share a list. */
  #listed: WeakRef<Map<string, string>> | undefined;
  #listing: Promise<Map<string, string>> | undefined;

  constructor(primaries: Cache) {
    this.#primaries = primaries;
  }

  /** The key of a recorded owner, or nothing if the server confirms that it is gone. */
  async find(primary: AnyObject, client: ApiClient, owner: RecordedOwner): Promise<string | undefined> {
    const key = owner.key ?? (await this.#listWith(primary, client)).get(owner.uid);
    const live = key === undefined ? undefined : await client.get(this.#primaries.spec.kind, parseKey(key));
    return live?.metadata.uid === owner.uid ? key : undefined;
  }

  /** A list that is no older than this primary. Its predecessor was made before it, so one that is missing is gone. */
  async #listWith({ metadata: { uid } }: AnyObject, client: ApiClient): Promise<Map<string, string>> {
    const known = this.#listed?.deref();
    if (known?.has(uid)) return known;
    const begunEarlier = await this.#listing;
    if (begunEarlier?.has(uid)) return begunEarlier;
    return (this.#listing ??= this.#list(client).finally(() => (this.#listing = undefined)));
  }

  async #list(client: ApiClient): Promise<Map<string, string>> {
    // Other reconciles wait for this list too, and the caches must not take its objects for whole ones.
    const reader = client.with({ signal: undefined, observer: undefined });
    const keys = new Map<string, string>();
    await forEachConcurrently(this.#primaries.namespaces, async (namespace) => {
      const collection = { namespace, metadataOnly: true };
      for (const { metadata } of await reader.list(this.#primaries.spec.kind, collection))
        keys.set(metadata.uid, keyOf(metadata));
    });
    this.#listed = new WeakRef(keys);
    return keys;
  }
}

/** Whether this primary was restored from the living one under `key`, into another namespace. */
export function isCloneOf(primary: AnyObject, restore: Restore | undefined, key: string, uid: string): boolean {
  return !!restore && (restore.formerUid ?? uid) === uid && parseKey(key).name === primary.metadata.name;
}
