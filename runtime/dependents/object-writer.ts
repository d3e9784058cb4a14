import { diffObjects } from '../api/diff.js';
import { messageOf } from '../api/errors.js';
import { keyOf, versionOf, type AnyObject } from '../api/object.js';
import { hasCode } from '../client/errors.js';
import { findGaps, isTaken } from './field-ownership.js';
import type { LossGuard } from './loss-guard.js';
import type { Complete } from './manifest.js';
import type { OwnedObjects } from './owned-objects.js';
import type { Pass, PlannedChange } from './pass.js';
import { hasFormerManager, renameManagers, trackingPatch } from './retracking.js';
import { annotations, boundOwner, controllerOf, labels } from './tracking.js';

/** One object to bring in line. */
export interface Assignment {
  readonly key: string;
  readonly manifest: Complete;
  /** The object that has its name now, as far as is known. */
  readonly current: AnyObject | undefined;
  /** The author's `matches`. */
  readonly matches: ((current: AnyObject) => boolean | Promise<boolean>) | undefined;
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

  constructor(objects: OwnedObjects, guard: LossGuard | undefined) {
    this.#objects = objects;
    this.#guard = guard;
  }

  async write(pass: Pass, assignment: Assignment): Promise<Written> {
    const { key, manifest, current } = assignment;
    const { spec, tracking } = this.#objects;
    if (!current) return this.#create(pass, key, manifest);
    const obstacle = this.#claim(pass.primary, current);
    if (obstacle) return obstacle;
    // An orphan deletion leaves children that look ready to adopt. Adopting one would have it collected after all.
    if (!tracking.owns(pass.primary, current)) await pass.confirmPrimary();
    if (spec.update === 'never' || (await assignment.matches?.(current))) {
      const patch = trackingPatch(current, manifest, pass.primary.metadata.uid, tracking);
      return patch
        ? this.#written(pass, current, await pass.client.patch(spec.kind, current.metadata, patch))
        : current;
    }
    const { annotations: notes, ownerReferences } = current.metadata;
    const unchanged = notes?.[annotations.hash] === manifest.metadata.annotations[annotations.hash];
    const owned =
      manifest.metadata.ownerReferences?.every(({ uid }) => ownerReferences?.some((x) => x.uid === uid)) ?? true;
    if (unchanged && owned && !assignment.matches) {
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

  /** Throws if an object is not ours to write. Returns a reason to wait if it is only on its way out. */
  #claim(primary: AnyObject, object: AnyObject): string | undefined {
    const { tracking, names, spec } = this.#objects;
    const title = this.#objects.title(object);
    const madeBy = object.metadata.labels?.[labels.dependent];
    const controller = controllerOf(object);
    const owner = tracking.ownerOf(object);
    if (tracking.owns(primary, object)) {
      if (madeBy !== undefined && !tracking.isLabelled(object, names) && !object.metadata.deletionTimestamp) {
        const { [labels.operator]: operator, [labels.controller]: by } = object.metadata.labels!;
        const same = tracking.operators.includes(operator ?? '') && tracking.controllers.includes(by ?? '');
        if (operator && by) {
          throw new Error(
            `${title} was made by dependent "${madeBy}"${same ? '' : ` of ${operator}/${by}`}. After a rename, set "formerly".`,
          );
        }
      }
    } else if (controller && owner?.key === keyOf(primary.metadata)) {
      return 'one that an earlier primary of this name left has yet to be deleted';
    } else if (controller ?? boundOwner(object)) {
      const holder = controller ? `${controller.kind} ${controller.name}` : owner!.key;
      throw new Error(`${title} already exists and belongs to ${holder}. Give the dependent another name.`);
    } else if (!spec.adopt) {
      throw new Error(
        `${title} already exists and is not this operator's. Use another name, or set "adopt: true" to take it over.`,
      );
    }
    return object.metadata.deletionTimestamp && 'it is being deleted';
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
