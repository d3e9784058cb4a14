import { StaleViewError } from '../../client/errors.js';
import { forEachConcurrently } from '../../kube/concurrency.js';
import { canonical, digest, field, type Fields } from '../../kube/json.js';
import { keyOf, type AnyObject, type ObjectKey } from '../../kube/object.js';
import { controllerOf, isBoundElsewhere } from '../../ownership/ownership.js';
import type { Loss } from '../dependent-node.js';
import type { Pass } from '../dependent-run.js';
import type { Complete } from './manifest.js';
import type { OwnedObjects } from './owned-objects.js';

interface Sighting {
  readonly name: string;
  readonly namespace?: string | undefined;
  readonly uid: string;
  /** Set when state is inherited, until the object has been seen again. */
  readonly restored?: boolean;
  /** The gist of its status, once it has run to its end. */
  readonly finished?: Fields | undefined;
  /** Under `update: recreate`, a hash of the spec that it was made from. */
  readonly spec?: string | undefined;
}

const rememberedEndings = 1000;

/** The gist of the status of a Job or Pod that has succeeded. Kubernetes removes those in time, which is no loss. */
function endingOf({ apiVersion, kind, metadata, status }: AnyObject): Fields | undefined {
  // A Pod that is deleted while it runs has succeeded too, if its containers stop cleanly.
  if (apiVersion === 'v1' && kind === 'Pod')
    return field(status, 'phase') === 'Succeeded' && !metadata.deletionTimestamp ? { phase: 'Succeeded' } : undefined;
  if (apiVersion !== 'batch/v1' || kind !== 'Job') return undefined;
  const { conditions = [], succeeded, completionTime } = (status ?? {}) as Fields & { conditions?: Fields[] };
  const complete = { type: 'Complete', status: 'True' };
  return conditions.some((x) => x.type === complete.type && x.status === complete.status)
    ? { conditions: [complete], succeeded, completionTime }
    : undefined;
}

/** Records in state which objects of a dependent have existed, so that a missing one can be told from a new one. */
export class LossGuard {
  readonly #objects: OwnedObjects;
  readonly #name: string;
  /** By uid. A Job with a short TTL finishes and goes between two reconciles, and only the watch sees both. */
  readonly #endings = new Map<string, Fields>();

  constructor(objects: OwnedObjects) {
    this.#objects = objects;
    this.#name = objects.names[0]!;
    objects.cache.onChange(({ after }) => {
      const ending = after && objects.tracking.isLabelled(after, objects.names) && endingOf(after);
      if (!ending) return;
      this.#endings.set(after.metadata.uid, ending);
      if (this.#endings.size > rememberedEndings) this.#endings.delete(this.#endings.keys().next().value!);
    });
  }

  /** The objects, by key, that someone else has deleted. The server confirms both halves of that. */
  async findLost(pass: Pass): Promise<Map<string, Loss>> {
    const { cache, spec } = this.#objects;
    const lost = new Map<string, Loss>();
    await forEachConcurrently(await this.#records(pass), async ([key, sighting]) => {
      const alive = (object: AnyObject | undefined): boolean => this.#isAlive(pass, sighting, object);
      if (this.#endingOf(sighting) || alive(cache.get(keyOf(sighting)))) return;
      if (alive(await pass.client.get(spec.kind, sighting))) return;
      this.#objects.expect(pass.primary, sighting);
      if (sighting.restored && pass.restore?.wait) return pass.wakeWithin(pass.restore.wait);
      if (this.#endingOf(sighting)) return;
      lost.set(key, { title: this.#objects.title({ metadata: sighting }), inRestore: !!sighting.restored });
    });
    if (lost.size > 0 && !(await pass.state.isCurrent())) pass.supersede();
    return lost;
  }

  /** The recorded objects, by key, that are back from a backup and have no owner yet. */
  async findRestored(pass: Pass): Promise<Map<string, AnyObject>> {
    const found = [...(await this.#records(pass))].flatMap(([key, sighting]) => {
      const object = this.#objects.cache.get(keyOf(sighting));
      const ownerless = object && !controllerOf(object) && !isBoundElsewhere(object, pass.primary);
      return ownerless && !this.#objects.tracking.owns(pass.primary, object) ? [[key, object] as const] : [];
    });
    return new Map(found);
  }

  /** A stand-in for the object under a key, if that ran to its end and has been removed since. */
  async findFinished(pass: Pass, key: string, manifest: Complete): Promise<AnyObject | undefined> {
    const sighting = (await this.#records(pass)).get(key);
    const id = keyOf(manifest.metadata);
    const finished = sighting && keyOf(sighting) === id && this.#endingOf(sighting);
    const cached = this.#objects.cache.get(id);
    if (!finished || (cached && !cached.metadata.deletionTimestamp)) return undefined;
    const spec = this.#specOf(manifest);
    if (spec && sighting.spec && spec !== sighting.spec) {
      // It would be replaced if it were still there, and whether a new spec runs must not hang on a TTL.
      if (!cached) await pass.state.record(this.#name, key, undefined);
      return undefined;
    }
    if (!sighting.finished) await pass.state.record(this.#name, key, { ...sighting, finished });
    const { apiVersion, kind } = this.#objects.spec.kind;
    const metadata = { ...manifest.metadata, uid: sighting.uid, resourceVersion: '' };
    return { ...manifest, apiVersion, kind, metadata, status: finished };
  }

  /** Call before making an object. No stale cache may hide its record, or that it went along with its primary. */
  async beforeCreate(pass: Pass, key: string, target: ObjectKey): Promise<void> {
    const sighting = (await this.#records(pass)).get(key);
    // It may only have lost its labels, so the caller has to ask the server, and look for losses again.
    if (sighting && keyOf(sighting) === keyOf(target))
      throw new StaleViewError(`${this.#objects.title({ metadata: target })} has been made before`);
    if (!(await pass.state.isCurrent())) pass.supersede();
    await pass.confirmPrimary();
    // An object that could not be recorded, as under a full quota, would be made again after each loss.
    await pass.state.assertWritable();
  }

  /** Records an object. One that was not `made` just now may be one that we deleted without getting an answer. */
  async remember(pass: Pass, key: string, object: AnyObject, made: boolean, manifest?: Complete): Promise<void> {
    const { name, namespace, uid } = object.metadata;
    const sighting = (await this.#records(pass)).get(key);
    const finished = endingOf(object);
    // A record from before this hash is not written again for it.
    const spec = manifest && (sighting?.uid !== uid || sighting.spec) ? this.#specOf(manifest) : sighting?.spec;
    const current = sighting?.uid === uid && !sighting.restored && sighting.spec === spec;
    if (current && (sighting.finished || !finished)) return;
    const live = made || sighting?.uid === uid ? object : await this.#objects.reread(pass, object);
    if (live?.metadata.uid === uid && !live.metadata.deletionTimestamp)
      await pass.state.record(this.#name, key, { name, namespace, uid, finished, spec });
  }

  /** Drops the records that fail a test. Call it before a deletion of our own, which must never look like a loss. */
  async keepOnly(pass: Pass, keep: (key: string, uid: string) => boolean): Promise<void> {
    const unwanted = [...(await this.#records(pass))].filter(([key, { uid }]) => !keep(key, uid));
    await Promise.all(unwanted.map(([key]) => pass.state.record(this.#name, key, undefined)));
  }

  /** Whether what has a recorded object's name is that object, or that object back from a backup under a new uid. */
  #isAlive({ primary }: Pass, sighting: Sighting, object: AnyObject | undefined): boolean {
    if (!object || object.metadata.deletionTimestamp) return false;
    const { tracking, names } = this.#objects;
    if (object.metadata.uid === sighting.uid) return true;
    if (!tracking.isLabelled(object, names)) return false;
    return !controllerOf(object) || tracking.owns(primary, object);
  }

  #specOf({ spec }: Complete): string | undefined {
    return this.#objects.spec.update === 'recreate' && spec ? digest(canonical(spec), 16) : undefined;
  }

  #endingOf({ finished, uid }: Sighting): Fields | undefined {
    return finished ?? this.#endings.get(uid);
  }

  #records(pass: Pass): Promise<ReadonlyMap<string, Sighting>> {
    return pass.state.records<Sighting>(this.#name);
  }
}
