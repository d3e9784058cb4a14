import { keyOf, type AnyObject } from '../../kube/object.js';
import type { DependentRun } from '../dependent-run.js';
import type { OwnedObjects } from './owned-objects.js';
import { accessTo, accessToOwned, type WriteAccess } from './write-access.js';
import type { WriteRequest } from './write-request.js';

/** What the server has under a name, where the cache had nothing or something older. */
interface ServerRead {
  /** The key that `desired()` gave that name. */
  readonly key: string;
  readonly object: AnyObject;
  /** Judged once: `desired()` must have been shown any object that is then written. */
  readonly access: WriteAccess;
}

/** What one reconcile knows of one dependent's objects: the cache, corrected by reads after refused writes. */
export class KnownObjects {
  readonly #objects: OwnedObjects;
  /** By namespace and name. A name that turned out to be free has no value. */
  readonly #reads = new Map<string, ServerRead | undefined>();

  constructor(objects: OwnedObjects) {
    this.#objects = objects;
  }

  /** The primary's objects, and those that are about to become its, by namespace and name. */
  of(primary: AnyObject): Map<string, AnyObject> {
    const known = new Map(this.#objects.cached(primary).map((object) => [keyOf(object.metadata), object]));
    for (const [id, read] of this.#reads) {
      const claimable = read?.access.state === 'restored' || read?.access.state === 'adoptable';
      if (read && (claimable || this.#objects.ownership.owns(primary, read.object))) known.set(id, read.object);
      else known.delete(id);
    }
    return known;
  }

  /** An object's key in its dependent. One that is about to be adopted does not carry it yet. */
  keyOf(object: AnyObject): string {
    return this.#reads.get(keyOf(object.metadata))?.key ?? this.#objects.keyOf(object);
  }

  /** The object that has a name, and whose it is. `shown` is what `of` gave for it before `desired()` ran. */
  holderOf(id: string, shown: AnyObject | undefined): Pick<WriteRequest, 'current' | 'access'> {
    const read = this.#reads.get(id);
    const current = shown ?? read?.object;
    return { current, access: current && (read?.access ?? accessToOwned(this.#objects, current)) };
  }

  /** Asks the server what has the name of a write that was refused as stale. */
  async reread(run: DependentRun, { key, manifest, current }: WriteRequest): Promise<AnyObject | undefined> {
    const objects = this.#objects;
    const live = await (current
      ? objects.reread(run, current)
      : objects.client(run).get(objects.spec.kind, manifest.metadata));
    this.#reads.set(
      keyOf(manifest.metadata),
      live && { key, object: live, access: await accessTo(run, objects, live) },
    );
    return live;
  }

  /** Goes back to the cache for a name, once that has our write. */
  trustCache(id: string): void {
    this.#reads.delete(id);
  }
}
