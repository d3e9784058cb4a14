import { diffObjects } from '../api/diff.js';
import { messageOf } from '../api/errors.js';
import { keyOf, versionOf, type AnyObject } from '../api/object.js';
import { hasCode, StaleViewError } from '../client/errors.js';
import type { AnyModel } from '../model/definition.js';
import type { Dependent } from '../model/dependent.js';
import { announce } from './announce.js';
import { findGaps, isTaken } from './field-ownership.js';
import type { LossGuard } from './loss-guard.js';
import { complete, type Complete } from './manifest.js';
import type { OwnedObjects } from './owned-objects.js';
import type { Ownership } from './ownership.js';
import type { Pass, PlannedChange } from './pass.js';
import { hasFormerManager, renameManagers, trackingPatch } from './retracking.js';
import { annotations } from './tracking.js';

/** One object to bring in line. */
export interface Assignment {
  readonly key: string;
  /** What `desired()` returned for it. */
  readonly desired: object;
  readonly manifest: Complete;
  /** The object that has its name now, as far as is known, and whose that is. */
  readonly current: AnyObject | undefined;
  readonly ownership: Ownership | undefined;
  /** Whether a missing object may yet be restored from a backup, and so must not be made now. */
  readonly awaited: boolean;
}

/** The object as it should be, or why that has to wait. */
export type Written = AnyObject | string;

/** Says, in a dry run, that an object exists only in the plan, so that nothing is known of what depends on it. */
export const notYetCreated = 'it does not exist yet';

const podTemplate = /^spec\.template\b/;
const rollingKinds = ['Deployment', 'StatefulSet', 'DaemonSet'];

/** Decides whether one object needs a write, and makes it. A stale view makes the server refuse, never misfire. */
export class ObjectWriter {
  readonly #objects: OwnedObjects;
  readonly #guard: LossGuard | undefined;

  readonly #code: Dependent<AnyModel, string> | undefined;

  constructor(objects: OwnedObjects, guard: LossGuard | undefined, code: Dependent<AnyModel, string> | undefined) {
    this.#objects = objects;
    this.#guard = guard;
    this.#code = code;
  }

  async write(pass: Pass, assignment: Assignment): Promise<Written> {
    const { key, manifest, current, ownership, awaited } = assignment;
    if (!current || !ownership) return awaited ? this.#await(pass, manifest) : this.#create(pass, key, manifest);
    if (ownership.state === 'foreign') throw new Error(ownership.reason);
    if (ownership.state === 'leaving') return ownership.reason;
    if (ownership.state === 'owned') return this.#maintain(pass, assignment, current);
    // The reconciler has looked for it and found nothing, and may have made up a password in its place.
    if (pass.read.has(this.#objects.name) && !pass.plan) {
      await this.takeOver(pass, key, current, ownership.state);
      pass.supersede();
    }
    // An orphan deletion leaves children that look ready to adopt. Adopting one would have it collected after all.
    await pass.confirmPrimary();
    const written = await this.#maintain(pass, assignment, current);
    if (typeof written !== 'string') this.#announceTakeOver(pass, current, ownership.state);
    return written;
  }

  /** Makes an object the primary's, and leaves its content as it is. */
  async takeOver(pass: Pass, key: string, object: AnyObject, how: Ownership['state']): Promise<void> {
    const { name, namespace, labels } = object.metadata;
    const marks = complete({ metadata: { name, namespace, labels } }, this.#objects.slot(pass.primary, key, []));
    await pass.confirmPrimary();
    await this.#mark(pass, marks, object);
    this.#announceTakeOver(pass, object, how);
  }

  #announceTakeOver(pass: Pass, object: AnyObject, how: Ownership['state']): void {
    const origin = how === 'restored' ? ', which was restored or left by an earlier primary' : '';
    announce(pass, { reason: 'DependentAdopted', message: `Adopted ${this.#objects.title(object)}${origin}` });
  }

  async #await(pass: Pass, manifest: Complete): Promise<Written> {
    this.#objects.expect(pass.primary, manifest.metadata);
    if (await pass.client.get(this.#objects.spec.kind, manifest.metadata))
      throw new StaleViewError(`${this.#objects.title(manifest)} has been restored`);
    pass.wakeWithin(pass.restore!.wait);
    return 'its primary was restored from a backup, and it may be about to be restored too';
  }

  async #mark(pass: Pass, manifest: Complete, current: AnyObject): Promise<AnyObject> {
    const { spec, tracking } = this.#objects;
    const patch = trackingPatch(current, manifest, pass.primary.metadata.uid, tracking);
    return patch ? this.#written(pass, current, await pass.client.patch(spec.kind, current.metadata, patch)) : current;
  }

  async #maintain(pass: Pass, assignment: Assignment, current: AnyObject): Promise<Written> {
    const { desired, manifest } = assignment;
    const { spec, tracking } = this.#objects;
    const code = this.#code!;
    if (spec.update === 'never' || (await code.matches?.(current, desired, pass.primary, pass.context)))
      return this.#mark(pass, manifest, current);
    const { annotations: notes, ownerReferences } = current.metadata;
    const unchanged = notes?.[annotations.hash] === manifest.metadata.annotations[annotations.hash];
    const owned =
      manifest.metadata.ownerReferences?.every(({ uid }) => ownerReferences?.some((x) => x.uid === uid)) ?? true;
    if (unchanged && owned && !code.matches) {
      const gaps = findGaps(manifest, current, tracking.manager);
      const live =
        gaps.length > 0 && gaps.every(({ empty }) => empty)
          ? await pass.client.get(spec.kind, current.metadata)
          : undefined;
      const gap = gaps.find((each) => !live || isTaken(live, each));
      if (!gap) return current;
      await pass.drifted(this.#objects.name, current, gap);
    }
    return this.#update(pass, assignment, current);
  }

  async #create(pass: Pass, key: string, manifest: Complete): Promise<Written> {
    const { spec, cache } = this.#objects;
    const { namespace } = manifest.metadata;
    if (!cache.covers(namespace)) {
      throw new Error(`the operator does not watch namespace ${namespace}. Set "namespace: any" on the dependent`);
    }
    await this.#guard?.beforeCreate(pass, key, manifest.metadata);
    // No stored object is at version 1, so this creates, or fails with a conflict if the name is taken.
    const created = await pass.client.apply(spec.kind, {
      ...manifest,
      metadata: { ...manifest.metadata, resourceVersion: '1' },
    });
    this.#written(pass, undefined, created);
    return pass.plan ? notYetCreated : created;
  }

  async #update(pass: Pass, { key, manifest }: Assignment, current: AnyObject): Promise<Written> {
    const { spec, tracking } = this.#objects;
    const { client } = pass;
    const { uid } = current.metadata;
    let { resourceVersion } = current.metadata;
    if (hasFormerManager(current, tracking) && !pass.plan) {
      const managedFields = renameManagers((await client.get(spec.kind, current.metadata)) ?? current, tracking);
      const renamed = await client.patch(spec.kind, current.metadata, { metadata: { resourceVersion, managedFields } });
      ({ resourceVersion } = this.#written(pass, current, renamed).metadata);
    }
    try {
      const applied = await client.apply(spec.kind, {
        ...manifest,
        metadata: { ...manifest.metadata, uid, resourceVersion },
      });
      return this.#written(pass, current, applied);
    } catch (error) {
      if (!(await this.#onlyAsNew(pass, manifest, error))) throw error;
      if (spec.update !== 'recreate')
        throw new Error(`${messageOf(error)}. To have it replaced, set "update: recreate".`, { cause: error });
    }
    if (pass.plan) {
      this.#plan(pass, 'recreate', current, { ...current, ...manifest, metadata: current.metadata });
      return notYetCreated;
    }
    await pass.confirmPrimary();
    await this.#guard?.keepOnly(pass, (_, recorded) => recorded !== uid);
    // Only what is ours can be deleted, so an object that is being adopted has to become ours first.
    const adoption = trackingPatch(current, manifest, pass.primary.metadata.uid, tracking);
    const ours = adoption ? await client.patch(spec.kind, current.metadata, adoption) : current;
    const remains = await this.#objects.discard(pass, ours, 'delete');
    return remains ? 'it is being deleted, to be made again' : this.#create(pass, key, manifest);
  }

  /**
   * Whether an object that was refused as an update would be valid as a new one. The server words immutability in many
   * ways, so it is asked: a dry-run create gets as far as "already exists" only if nothing else is wrong.
   */
  async #onlyAsNew({ client }: Pass, manifest: Complete, refusal: unknown): Promise<boolean> {
    if (!hasCode(refusal, 422) || !refusal.causes.some(({ field }) => field && field !== 'metadata.uid')) return false;
    const trial = client.with({ dryRun: true, onWrite: undefined }).create(this.#objects.spec.kind, manifest);
    return trial.then(
      () => false,
      (error: unknown) => hasCode(error, 409) && error.reason === 'AlreadyExists',
    );
  }

  #written(pass: Pass, before: AnyObject | undefined, after: AnyObject): AnyObject {
    pass.saw(this.#objects.name, versionOf(after));
    if (pass.plan) this.#plan(pass, before ? 'update' : 'create', before, after);
    return after;
  }

  #plan(pass: Pass, action: PlannedChange['action'], before: AnyObject | undefined, after: AnyObject): void {
    const { kind, metadata } = after;
    // What would be made in place of an object has no defaults yet, so only the fields that it sets can be compared.
    const fields = before
      ? diffObjects(before, after).filter((x) => action !== 'recreate' || x.after !== undefined)
      : [];
    const rolls =
      rollingKinds.includes(kind) && (action === 'recreate' || fields.some(({ path }) => podTemplate.test(path)));
    const restartsPods =
      rolls || (kind === 'Pod' && (action === 'recreate' || fields.some(({ path }) => path.endsWith('.image'))));
    pass.plan!.push({ action, dependent: this.#objects.name, kind, object: keyOf(metadata), fields, restartsPods });
  }
}
