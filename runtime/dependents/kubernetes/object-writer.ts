import type { AnyModel } from '../../authoring/definition.js';
import type { Dependent } from '../../authoring/dependent.js';
import { StaleViewError } from '../../client/errors.js';
import { plannedChange } from '../../effects/planned-change.js';
import { messageOf } from '../../kube/errors.js';
import { keyOf, versionOf, type AnyObject } from '../../kube/object.js';
import { appliedFields, hasFormerManager } from '../../ownership/field-managers.js';
import { rivalAt } from '../../ownership/field-ownership.js';
import { setAt, valueAt } from '../../ownership/field-set.js';
import { trackingPatch } from '../../ownership/ownership-patches.js';
import { annotations } from '../../ownership/ownership.js';
import { announce } from '../announce.js';
import { deletionPoll, type Pass } from '../dependent-run.js';
import { Drift } from './drift.js';
import { withInitialValues, type HandedOver } from './hand-over.js';
import type { LossGuard } from './loss-detector.js';
import { complete, type Complete } from './manifest.js';
import type { OwnedObjects } from './owned-objects.js';
import { Recreator, type Replacement } from './recreator.js';
import { ObjectUpdate } from './update/object-update.js';
import type { Ownership } from './write-access.js';

/** One object to bring in line. */
export interface Assignment {
  readonly key: string;
  /** What `desired()` returned for it. */
  readonly desired: object;
  readonly manifest: Complete;
  /** The fields that are left out of the manifest, since they are someone else's to manage. */
  readonly handedOver: readonly HandedOver[];
  /** The object that has its name now, as far as is known, and whose that is. */
  readonly current: AnyObject | undefined;
  readonly ownership: Ownership | undefined;
  /** Whether it cannot simply be made again, so that a restored primary waits for it to be restored too. */
  readonly irreplaceable: boolean;
}

/** The object as it should be, or why that has to wait. */
export type Written = AnyObject | string;

/** The result of a repair, and who made it necessary, if it was. */
interface Repair {
  readonly written: Written;
  readonly blame?: string;
}

/** Says, in a dry run, that an object exists only in the plan, so that nothing is known of what depends on it. */
export const notYetCreated = 'it does not exist yet';

const replicas = ['f:spec', 'f:replicas'];

/** Decides whether one object needs a write, and makes it. A stale view makes the server refuse, never misfire. */
export class ObjectWriter {
  readonly recreator: Recreator;
  readonly #objects: OwnedObjects;
  readonly #guard: LossGuard | undefined;
  readonly #code: Dependent<AnyModel, string> | undefined;
  readonly #drift: Drift;

  constructor(objects: OwnedObjects, guard: LossGuard | undefined, code: Dependent<AnyModel, string> | undefined) {
    this.recreator = new Recreator(objects, guard);
    this.#objects = objects;
    this.#guard = guard;
    this.#code = code;
    this.#drift = new Drift(objects);
  }

  async write(pass: Pass, assignment: Assignment): Promise<Written> {
    const { key, manifest, current, ownership, irreplaceable } = assignment;
    const awaited = irreplaceable && !!pass.restore?.wait;
    if (!current || !ownership) return awaited ? this.#await(pass, manifest) : this.#createMissing(pass, assignment);
    if (ownership.state === 'foreign') throw new Error(ownership.reason);
    if (ownership.state === 'leaving') return this.#poll(pass, ownership.reason);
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
    return this.#poll(pass, 'its primary was restored from a backup, and it may be about to be restored too');
  }

  async #mark(pass: Pass, manifest: Complete, current: AnyObject): Promise<AnyObject> {
    const { spec, tracking } = this.#objects;
    const patch = trackingPatch(current, manifest, pass.primary.metadata.uid, tracking);
    return patch ? this.#written(pass, current, await pass.client.patch(spec.kind, current.metadata, patch)) : current;
  }

  async #maintain(pass: Pass, assignment: Assignment, current: AnyObject): Promise<Written> {
    const { desired, manifest, handedOver } = assignment;
    const { spec, tracking } = this.#objects;
    const code = this.#code!;
    const inFight = (path: string, repair: () => Promise<Repair>): Promise<Written> =>
      this.#inFight(pass, `${pass.primary.metadata.uid} ${keyOf(manifest.metadata)} ${path}`, repair);
    const marks = 'someone keeps removing its owner, labels or annotations';
    if (
      spec.update === 'never' ||
      (code.matches && (await code.matches(current, desired, pass.primary, pass.context)))
    ) {
      if (!trackingPatch(current, manifest, pass.primary.metadata.uid, tracking)) return current;
      return inFight('', async () => ({ written: await this.#mark(pass, manifest, current), blame: marks }));
    }
    const { annotations: notes, ownerReferences } = current.metadata;
    const sameHash = notes?.[annotations.hash] === manifest.metadata.annotations[annotations.hash];
    const owned =
      manifest.metadata.ownerReferences?.every(({ uid }) => ownerReferences?.some((x) => x.uid === uid)) ?? true;
    const unchanged = sameHash && owned && !code.matches;
    const suspect = unchanged ? this.#drift.suspect(manifest, current) : undefined;
    const former = hasFormerManager(current, tracking);
    if (unchanged && !suspect && !former) return current;
    const update = new ObjectUpdate(pass, this.#objects, manifest, current, handedOver);
    const write = (): Promise<Written> => this.#update(pass, assignment, current, update);
    if (!unchanged) {
      // Another hash of our own making means that `desired()` has changed, which never has to wait.
      const ourHash = setAt(appliedFields(current, tracking), ['f:metadata', 'f:annotations', `f:${annotations.hash}`]);
      return owned && ourHash ? write() : inFight('', async () => ({ written: await write(), blame: marks }));
    }
    return inFight(suspect?.path ?? '', async () => {
      const live = await update.live();
      const gap = suspect && (await this.#drift.confirm(manifest, live, update.dryRuns));
      if (!gap && !former) return { written: this.#accept(pass, manifest, current) };
      if (gap) await pass.drifted(this.#objects.name, current, gap);
      const rival = gap && rivalAt(live, gap.steps, [tracking.manager]);
      const blame = rival ? `field manager "${rival}" keeps changing ${gap.path}` : 'someone keeps changing it';
      return { written: await write(), blame };
    });
  }

  /** Makes a repair, unless the same one has been needed so often that it has to wait. */
  async #inFight(pass: Pass, id: string, repair: () => Promise<Repair>): Promise<Written> {
    const { fights } = this.#objects;
    const delay = pass.plan ? undefined : fights.holdBack(id);
    if (delay) {
      pass.wakeWithin(delay.ms);
      return delay.reason;
    }
    const { written, blame } = await repair();
    if (blame && typeof written !== 'string') fights.repaired(id, `${blame}, so it is put right less and less often`);
    return written;
  }

  #poll(pass: Pass, reason: string): string {
    pass.wakeWithin(deletionPoll);
    return reason;
  }

  #accept(pass: Pass, manifest: Complete, object: AnyObject): AnyObject {
    const [gap] = this.#drift.accept(manifest, object).filter(({ owned }) => owned);
    if (gap && !pass.plan) {
      const place = `${gap.path} of ${this.#objects.title(object)}`;
      pass.context.log.info(`A default or a webhook makes ${place} differ from desired(). It is left so.`);
    }
    return object;
  }

  #createMissing(pass: Pass, assignment: Assignment): Promise<Written> {
    const { spec, cache } = this.#objects;
    const { metadata } = assignment.manifest;
    return this.#inFight(pass, this.#objects.creationId(pass.primary, metadata), async () => {
      // Where the name may well be taken, a read finds that out without a refused write on every retry.
      if ((spec.adopt || cache.get(keyOf(metadata))) && (await pass.client.get(spec.kind, metadata)))
        throw new StaleViewError(`${this.#objects.title(assignment.manifest)} exists already`);
      const written = await this.#create(pass, assignment);
      // Once the spec has been edited, a missing object may as well be one that is newly wanted.
      if (assignment.irreplaceable && pass.restore && (pass.primary.metadata.generation ?? 1) === 1) {
        const message = `${this.#objects.title(assignment.manifest)} was not restored with its primary, and has been made anew`;
        announce(pass, { type: 'Warning', reason: 'DependentNotRestored', message });
      }
      return { written, blame: 'someone keeps deleting it' };
    });
  }

  async #create(pass: Pass, { key, manifest, handedOver }: Assignment): Promise<Written> {
    const { spec, cache, tracking } = this.#objects;
    const { name, namespace } = manifest.metadata;
    if (!cache.covers(namespace)) {
      throw new Error(`the operator does not watch namespace ${namespace}. Set "namespace: any" on the dependent`);
    }
    await this.#guard?.beforeCreate(pass, key, manifest.metadata);
    const predecessor = this.recreator.predecessors(pass.primary)?.get(keyOf(manifest.metadata));
    const scale = valueAt(manifest, replicas) === undefined ? predecessor?.scale : undefined;
    const carried = scale === undefined ? handedOver : [...handedOver, { steps: replicas, initial: scale }];
    const whole = withInitialValues(manifest, carried, predecessor?.object);
    // No stored object is at version 1, so this creates, or fails with a conflict if the name is taken.
    let created = await pass.client.apply(spec.kind, {
      ...whole,
      metadata: { ...whole.metadata, resourceVersion: '1' },
    });
    this.#written(pass, undefined, created);
    if (pass.plan) return notYetCreated;
    if (scale !== undefined) {
      // With no other owner, the replicas would go back to their default in our next apply.
      const scaler = pass.client.with({ fieldManager: `${tracking.manager}/scale` });
      const metadata = { name, namespace, uid: created.metadata.uid };
      created = this.#written(pass, created, await scaler.apply(spec.kind, { metadata, spec: { replicas: scale } }));
    }
    return this.#accept(pass, manifest, created);
  }

  async #update(pass: Pass, assignment: Assignment, current: AnyObject, update: ObjectUpdate): Promise<Written> {
    const { manifest, handedOver } = assignment;
    const title = this.#objects.title(current);
    const plan = await update.plan();
    if (plan.way === 'onlyAsNew')
      return this.#recreate(pass, assignment, { live: await update.live(), manifest, handedOver, plan });
    const inherited = plan.inherited.slice(0, 10).join(', ') || undefined;
    if (pass.plan) {
      pass.plan.push({ ...plannedChange('update', this.#objects.name, [current, plan.result]), keeps: inherited });
      return plan.result;
    }
    const updated = await update.carryOut(plan);
    if (plan.unchecked)
      pass.context.log.info(`${title} was not compared with a fresh creation: ${messageOf(plan.unchecked)}`);
    if (plan.displaced.length > 0) {
      const message = `Removed ${plan.displaced.join(', ')} from ${title}, which someone else had set and desired() rules out`;
      announce(pass, { type: 'Warning', reason: 'DependentRepaired', message });
    }
    if (inherited) {
      const message = `${title} came with ${inherited}, which desired() does not set. That is kept.`;
      announce(pass, { type: 'Warning', reason: 'FieldsKept', message });
    }
    return this.#accept(pass, manifest, updated);
  }

  async #recreate(pass: Pass, assignment: Assignment, replacement: Replacement): Promise<Written> {
    const change = this.recreator.check(replacement);
    pass.plan?.push(change);
    if (pass.plan) return notYetCreated;
    await pass.confirmPrimary();
    // Only what is ours can be deleted, so an object that is being adopted has to become ours first.
    const ours = await this.#mark(pass, replacement.manifest, replacement.live);
    const obstacle = await this.recreator.remove(pass, replacement, ours);
    return obstacle ? this.#poll(pass, obstacle) : this.#create(pass, assignment);
  }

  #written(pass: Pass, before: AnyObject | undefined, after: AnyObject): AnyObject {
    pass.saw(this.#objects.name, versionOf(after));
    pass.plan?.push(plannedChange(before ? 'update' : 'create', this.#objects.name, [before, after]));
    return after;
  }
}
