import { forEachConcurrently } from '../api/concurrency.js';
import { keyOf, type AnyObject, type ObjectKey } from '../api/object.js';
import { StaleViewError } from '../client/errors.js';
import type { OwnedObjects } from './owned-objects.js';
import type { Pass } from './pass.js';

interface Sighting {
  readonly name: string;
  readonly namespace?: string | undefined;
  readonly uid: string;
}

/** Records in state which objects of a dependent have existed, so that a missing one can be told from a new one. */
export class LossGuard {
  readonly #objects: OwnedObjects;
  readonly #name: string;

  constructor(objects: OwnedObjects) {
    this.#objects = objects;
    this.#name = objects.names[0]!;
  }

  /** The titles, by key, of the objects that someone else has deleted. The server confirms both halves of that. */
  async findLost(pass: Pass): Promise<Map<string, string>> {
    const { cache, spec } = this.#objects;
    const lost = new Map<string, string>();
    await forEachConcurrently(await pass.state.records<Sighting>(this.#name), async ([key, sighting]) => {
      const alive = (object: AnyObject | undefined): boolean =>
        object?.metadata.uid === sighting.uid && !object.metadata.deletionTimestamp;
      if (alive(cache.get(keyOf(sighting))) || alive(await pass.client.get(spec.kind, sighting))) return;
      lost.set(key, this.#objects.title({ metadata: sighting }));
    });
    if (lost.size > 0 && !(await pass.state.isCurrent())) pass.supersede();
    return lost;
  }

  /** Call before making an object. No stale cache may hide its record, or that it went along with its primary. */
  async beforeCreate(pass: Pass, key: string, target: ObjectKey): Promise<void> {
    const sighting = (await pass.state.records<Sighting>(this.#name)).get(key);
    // It may only have lost its labels, so the caller has to ask the server, and look for losses again.
    if (sighting && keyOf(sighting) === keyOf(target))
      throw new StaleViewError(`${this.#objects.title({ metadata: target })} has been made before`);
    if (!(await pass.state.isCurrent())) pass.supersede();
    await pass.confirmPrimary();
  }

  /** Records an object. One that was not `made` just now may be one that we deleted without getting an answer. */
  async remember(pass: Pass, key: string, { metadata }: AnyObject, made: boolean): Promise<void> {
    const { name, namespace, uid } = metadata;
    if ((await pass.state.records<Sighting>(this.#name)).get(key)?.uid === uid) return;
    const live = made ? metadata : (await this.#objects.reread(pass, { metadata }))?.metadata;
    if (live?.uid === uid && !live.deletionTimestamp)
      await pass.state.record(this.#name, key, { name, namespace, uid });
  }

  /** Drops the records that fail a test. Call it before a deletion of our own, which must never look like a loss. */
  async keepOnly(pass: Pass, keep: (key: string, uid: string) => boolean): Promise<void> {
    const unwanted = [...(await pass.state.records<Sighting>(this.#name))].filter(([key, { uid }]) => !keep(key, uid));
    await Promise.all(unwanted.map(([key]) => pass.state.record(this.#name, key, undefined)));
  }
}
