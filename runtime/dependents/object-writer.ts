import { messageOf } from '../api/errors.js';
import { keyOf, versionOf, type AnyObject } from '../api/object.js';
import { StaleViewError } from '../client/errors.js';
import type { AnyModel } from '../model/definition.js';
import type { Dependent } from '../model/dependent.js';
import { announce } from './announce.js';
import { Drift } from './drift.js';
import { hasFormerManager } from './field-managers.js';
import { rivalAt } from './field-ownership.js';
import { withInitialValues, type HandedOver } from './hand-over.js';
import type { LossGuard } from './loss-guard.js';
import { complete, type Complete } from './manifest.js';
import { ObjectUpdate } from './object-update.js';
import type { OwnedObjects } from './owned-objects.js';
import type { Ownership } from './ownership.js';
import { deletionPoll, type Pass } from './pass.js';
import { plannedChange } from './planned-change.js';
import { assertRecreatable, fateOfPods, fixedFields, hasPods, stopPodsPatch } from './recreation.js';
import { trackingPatch } from './retracking.js';
import { annotations } from './tracking.js';
import type { OnlyAsNew } from './update-planner.js';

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
  /** Whether a missing object may yet be restored from a backup, and so must not be made now. */
  readonly awaited: boolean;
}

/** The object as it should be, or why that has to wait. */
export type Written = AnyObject | string;

/** Says, in a dry run, that an object exists only in the plan, so that nothing is known of what depends on it. */
export const notYetCreated = 'it does not exist yet';

/** Decides whether one object needs a write, and makes it. A stale view makes the server refuse, never misfire. */
export class ObjectWriter {
  readonly #objects: OwnedObjects;
  readonly #guard: LossGuard | undefined;

  readonly #code: Dependent<AnyModel, string> | undefined;

  readonly #drift: Drift;
  /** The objects that were deleted to be made again, until they are: a new one gets their handed-over values. */
  readonly #replaced = new Map<string, AnyObject>();

  constructor(objects: OwnedObjects, guard: LossGuard | undefined, code: Dependent<AnyModel, string> | undefined) {
    this.#objects = objects;
    this.#guard = guard;
    this.#code = code;
    this.#drift = new Drift(objects);
  }

  async write(pass: Pass, assignment: Assignment): Promise<Written> {
    const { key, manifest, current, ownership, awaited } = assignment;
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
    if (spec.update === 'never' || (code.matches && (await code.matches(current, desired, pass.primary, pass.context))))
      return this.#mark(pass, manifest, current);
    const { annotations: notes, ownerReferences } = current.metadata;
    const unchanged =
      !code.matches &&
      notes?.[annotations.hash] === manifest.metadata.annotations[annotations.hash] &&
      (manifest.metadata.ownerReferences?.every(({ uid }) => ownerReferences?.some((x) => x.uid === uid)) ?? true);
    const suspect = unchanged ? this.#drift.suspect(manifest, current) : undefined;
    const former = hasFormerManager(current, tracking);
    if (unchanged && !suspect && !former) return current;
    const update = new ObjectUpdate(pass, this.#objects, manifest, current, handedOver);
    if (!unchanged) return this.#update(pass, assignment, current, update);

    const fight = `${assignment.key} ${pass.primary.metadata.uid} ${suspect?.path ?? ''}`;
    const delay = this.#holdBack(pass, fight);
    if (delay) return delay;
    const live = await update.live();
    const gap = suspect && (await this.#drift.confirm(manifest, live, update.dryRuns));
    if (!gap && !former) return this.#accept(pass, manifest, current);
    if (gap) await pass.drifted(this.#objects.name, current, gap);
    const written = await this.#update(pass, assignment, current, update);
    const rival = gap && rivalAt(live, gap.steps, [tracking.manager]);
    const reason = rival ? `field manager "${rival}" keeps changing ${gap.path}` : 'someone keeps changing it';
    this.#objects.fights.repaired(fight, `${reason}, so it is changed back less and less often`);
    return written;
  }

  /** Says why a repair has to wait, if it is part of a fight. */
  #holdBack(pass: Pass, fight: string): string | undefined {
    const delay = pass.plan ? undefined : this.#objects.fights.holdBack(fight);
    if (delay) pass.wakeWithin(delay.ms);
    return delay?.reason;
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

  async #createMissing(pass: Pass, assignment: Assignment): Promise<Written> {
    const fight = this.#objects.creationId(pass.primary, assignment.manifest.metadata);
    const delay = this.#holdBack(pass, fight);
    if (delay) return delay;
    const { spec, cache } = this.#objects;
    const { metadata } = assignment.manifest;
    // Where the name may well be taken, a read finds that out without a refused write on every retry.
    if ((spec.adopt || cache.get(keyOf(metadata))) && (await pass.client.get(spec.kind, metadata)))
      throw new StaleViewError(`${this.#objects.title(assignment.manifest)} exists already`);
    const written = await this.#create(pass, assignment, this.#replaced.get(fight));
    this.#replaced.delete(fight);
    this.#objects.fights.repaired(fight, 'someone keeps deleting it, so it is made again less and less often');
    return written;
  }

  async #create(
    pass: Pass,
    { key, manifest, handedOver }: Assignment,
    predecessor: AnyObject | undefined,
  ): Promise<Written> {
    const { spec, cache } = this.#objects;
    const { namespace } = manifest.metadata;
    if (!cache.covers(namespace)) {
      throw new Error(`the operator does not watch namespace ${namespace}. Set "namespace: any" on the dependent`);
    }
    await this.#guard?.beforeCreate(pass, key, manifest.metadata);
    const whole = withInitialValues(manifest, handedOver, predecessor);
    // No stored object is at version 1, so this creates, or fails with a conflict if the name is taken.
    const created = await pass.client.apply(spec.kind, {
      ...whole,
      metadata: { ...whole.metadata, resourceVersion: '1' },
    });
    this.#written(pass, undefined, created);
    return pass.plan ? notYetCreated : this.#accept(pass, manifest, created);
  }

  async #update(pass: Pass, assignment: Assignment, current: AnyObject, update: ObjectUpdate): Promise<Written> {
    const { manifest } = assignment;
    const title = this.#objects.title(current);
    const plan = await update.plan();
    if (plan.way === 'onlyAsNew') {
      assertRecreatable(this.#objects.spec, title, plan);
      return this.#recreate(pass, assignment, await update.live(), plan);
    }
    if (pass.plan) return this.#written(pass, current, plan.result);
    const updated = await update.carryOut(plan);
    if (plan.unchecked)
      pass.context.log.info(`${title} was not compared with a fresh creation: ${messageOf(plan.unchecked)}`);
    if (plan.displaced.length > 0) {
      const message = `Removed ${plan.displaced.join(', ')} from ${title}, which someone else had set and desired() rules out`;
      announce(pass, { type: 'Warning', reason: 'DependentRepaired', message });
    }
    return this.#accept(pass, manifest, updated);
  }

  async #recreate(pass: Pass, assignment: Assignment, current: AnyObject, plan: OnlyAsNew): Promise<Written> {
    const { manifest } = assignment;
    const { spec, name } = this.#objects;
    const fate = fateOfPods(current, manifest);
    if (fate === 'stoppedFirst' && assignment.handedOver.some(({ steps }) => steps.at(-1) === 'f:replicas'))
      throw new Error(
        'a new selector needs its Pods stopped first. Take spec.replicas out of handOver() for that change',
      );
    if (pass.plan) {
      const replacement = { ...current, ...manifest, status: current.status, metadata: current.metadata };
      const change = plannedChange('recreate', name, [current, replacement], fate === 'adopted');
      pass.plan.push({
        ...change,
        keeps: { adopted: 'Pods and claims', stoppedFirst: 'claims', collected: undefined }[fate],
      });
      return notYetCreated;
    }
    await pass.confirmPrimary();
    // Only what is ours can be deleted, so an object that is being adopted has to become ours first.
    let ours = await this.#mark(pass, manifest, current);
    const stop = fate === 'stoppedFirst' && stopPodsPatch(ours);
    if (stop) ours = this.#written(pass, ours, await pass.client.patch(spec.kind, ours.metadata, stop));
    const title = this.#objects.title(current);
    if (stop) announce(pass, { reason: 'DependentRecreated', message: `Stopping the Pods of ${title}, to replace it` });
    if (fate === 'stoppedFirst' && hasPods(ours)) return this.#poll(pass, 'its Pods are being stopped, to replace it');
    await this.#guard?.keepOnly(pass, (_, recorded) => recorded !== current.metadata.uid);
    const cause = plan.paths.length > 0 ? `${fixedFields(plan)} cannot change` : 'it cannot be updated';
    const kept = { adopted: '. Its Pods and claims stay', stoppedFirst: '. Its claims stay', collected: '' }[fate];
    announce(pass, { reason: 'DependentRecreated', message: `Replacing ${title}, since ${cause}${kept}` });
    const remains = await this.#objects.discard(pass, ours, 'delete', fate === 'collected' ? undefined : 'Orphan');
    if (remains && assignment.handedOver.length > 0)
      this.#replaced.set(this.#objects.creationId(pass.primary, current.metadata), current);
    return remains
      ? this.#poll(pass, 'it is being deleted, to be made again')
      : this.#create(pass, assignment, current);
  }

  #written(pass: Pass, before: AnyObject | undefined, after: AnyObject): AnyObject {
    pass.saw(this.#objects.name, versionOf(after));
    pass.plan?.push(plannedChange(before ? 'update' : 'create', this.#objects.name, [before, after]));
    return after;
  }
}
