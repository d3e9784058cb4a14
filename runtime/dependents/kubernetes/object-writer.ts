import type { AnyModel } from '../../authoring/definition.js';
import type { Dependent } from '../../authoring/dependent.js';
import { StaleViewError } from '../../client/errors.js';
import { plannedChange } from '../../effects/planned-change.js';
import { messageOf } from '../../kube/errors.js';
import { keyOf, versionOf, type AnyObject } from '../../kube/object.js';
import { appliedFields, hasFormerManager } from '../../ownership/field-managers.js';
import { rivalAt } from '../../ownership/field-ownership.js';
import { setAt, valueAt } from '../../ownership/field-set.js';
import { ownershipPatch } from '../../ownership/ownership-patches.js';
import { annotations } from '../../ownership/ownership.js';
import { announce } from '../announce.js';
import { deletionPoll, type DependentRun } from '../dependent-run.js';
import { Drift } from './drift.js';
import { withInitialValues, type HandedOver } from './hand-over.js';
import type { LossDetector } from './loss-detector.js';
import { buildManifest, type Manifest } from './manifest.js';
import type { OwnedObjects } from './owned-objects.js';
import { Recreator, type Replacement } from './recreator.js';
import { ObjectUpdate } from './update/object-update.js';
import type { WriteAccess } from './write-access.js';

/** One object to bring in line. */
export interface WriteRequest {
  readonly key: string;
  /** What `desired()` returned for it. */
  readonly desired: object;
  readonly manifest: Manifest;
  /** The fields that are left out of the manifest, since they are someone else's to manage. */
  readonly handedOver: readonly HandedOver[];
  /** The object that has its name now, as far as is known, and whose that is. */
  readonly current: AnyObject | undefined;
  readonly access: WriteAccess | undefined;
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
  readonly #lossDetector: LossDetector | undefined;
  readonly #code: Dependent<AnyModel, string> | undefined;
  readonly #drift: Drift;

  constructor(
    objects: OwnedObjects,
    lossDetector: LossDetector | undefined,
    code: Dependent<AnyModel, string> | undefined,
  ) {
    this.recreator = new Recreator(objects, lossDetector);
    this.#objects = objects;
    this.#lossDetector = lossDetector;
    this.#code = code;
    this.#drift = new Drift(objects);
  }

  async write(run: DependentRun, request: WriteRequest): Promise<Written> {
    const { key, manifest, current, access, irreplaceable } = request;
    const awaited = irreplaceable && !!run.restore?.wait;
    if (!current || !access) return awaited ? this.#await(run, manifest) : this.#createMissing(run, request);
    if (access.state === 'foreign') throw new Error(access.reason);
    if (access.state === 'leaving') return this.#poll(run, access.reason);
    if (access.state === 'owned') return this.#maintain(run, request, current);
    // The reconciler has looked for it and found nothing, and may have made up a password in its place.
    if (run.read.has(this.#objects.name) && !run.plan) {
      await this.takeOver(run, key, current, access.state);
      run.supersede();
    }
    // An orphan deletion leaves children that look ready to adopt. Adopting one would have it collected after all.
    await run.confirmPrimary();
    const written = await this.#maintain(run, request, current);
    if (typeof written !== 'string') this.#announceTakeOver(run, current, access.state);
    return written;
  }

  /** Makes an object the primary's, and leaves its content as it is. */
  async takeOver(run: DependentRun, key: string, object: AnyObject, how: WriteAccess['state']): Promise<void> {
    const { name, namespace, labels } = object.metadata;
    const marks = buildManifest({ metadata: { name, namespace, labels } }, this.#objects.target(run.primary, key, []));
    await run.confirmPrimary();
    await this.#mark(run, marks, object);
    this.#announceTakeOver(run, object, how);
  }

  #announceTakeOver(run: DependentRun, object: AnyObject, how: WriteAccess['state']): void {
    const origin = how === 'restored' ? ', which was restored or left by an earlier primary' : '';
    announce(run, { reason: 'DependentAdopted', message: `Adopted ${this.#objects.title(object)}${origin}` });
  }

  async #await(run: DependentRun, manifest: Manifest): Promise<Written> {
    this.#objects.expect(run.primary, manifest.metadata);
    if (await run.client.get(this.#objects.spec.kind, manifest.metadata))
      throw new StaleViewError(`${this.#objects.title(manifest)} has been restored`);
    return this.#poll(run, 'its primary was restored from a backup, and it may be about to be restored too');
  }

  async #mark(run: DependentRun, manifest: Manifest, current: AnyObject): Promise<AnyObject> {
    const { spec, ownership } = this.#objects;
    const patch = ownershipPatch(current, manifest, run.primary.metadata.uid, ownership);
    return patch ? this.#written(run, current, await run.client.patch(spec.kind, current.metadata, patch)) : current;
  }

  async #maintain(run: DependentRun, request: WriteRequest, current: AnyObject): Promise<Written> {
    const { desired, manifest, handedOver } = request;
    const { spec, ownership } = this.#objects;
    const code = this.#code!;
    const inFight = (path: string, repair: () => Promise<Repair>): Promise<Written> =>
      this.#inFight(run, `${run.primary.metadata.uid} ${keyOf(manifest.metadata)} ${path}`, repair);
    const marks = 'someone keeps removing its owner, labels or annotations';
    if (spec.update === 'never' || (code.matches && (await code.matches(current, desired, run.primary, run.context)))) {
      if (!ownershipPatch(current, manifest, run.primary.metadata.uid, ownership)) return current;
      return inFight('', async () => ({ written: await this.#mark(run, manifest, current), blame: marks }));
    }
    const { annotations: notes, ownerReferences } = current.metadata;
    const sameHash = notes?.[annotations.hash] === manifest.metadata.annotations[annotations.hash];
    const owned =
      manifest.metadata.ownerReferences?.every(({ uid }) => ownerReferences?.some((x) => x.uid === uid)) ?? true;
    const unchanged = sameHash && owned && !code.matches;
    const suspect = unchanged ? this.#drift.suspect(manifest, current) : undefined;
    const former = hasFormerManager(current, ownership);
    if (unchanged && !suspect && !former) return current;
    const update = new ObjectUpdate(run, this.#objects, manifest, current, handedOver);
    const write = (): Promise<Written> => this.#update(run, request, current, update);
    if (!unchanged) {
      // Another hash of our own making means that `desired()` has changed, which never has to wait.
      const ourHash = setAt(appliedFields(current, ownership), [
        'f:metadata',
        'f:annotations',
        `f:${annotations.hash}`,
      ]);
      return owned && ourHash ? write() : inFight('', async () => ({ written: await write(), blame: marks }));
    }
    return inFight(suspect?.path ?? '', async () => {
      const live = await update.live();
      const drifted = suspect && (await this.#drift.confirm(manifest, live, update.dryRuns));
      if (!drifted && !former) return { written: this.#accept(run, manifest, current) };
      if (drifted) await run.drifted(this.#objects.name, current, drifted);
      const rival = drifted && rivalAt(live, drifted.steps, [ownership.manager]);
      const blame = rival ? `field manager "${rival}" keeps changing ${drifted.path}` : 'someone keeps changing it';
      return { written: await write(), blame };
    });
  }

  /** Makes a repair, unless the same one has been needed so often that it has to wait. */
  async #inFight(run: DependentRun, id: string, repair: () => Promise<Repair>): Promise<Written> {
    const { fights } = this.#objects;
    const delay = run.plan ? undefined : fights.holdBack(id);
    if (delay) {
      run.wakeWithin(delay.ms);
      return delay.reason;
    }
    const { written, blame } = await repair();
    if (blame && typeof written !== 'string') fights.repaired(id, `${blame}, so it is put right less and less often`);
    return written;
  }

  #poll(run: DependentRun, reason: string): string {
    run.wakeWithin(deletionPoll);
    return reason;
  }

  #accept(run: DependentRun, manifest: Manifest, object: AnyObject): AnyObject {
    const [drifted] = this.#drift.accept(manifest, object).filter(({ owned }) => owned);
    if (drifted && !run.plan) {
      const place = `${drifted.path} of ${this.#objects.title(object)}`;
      run.context.log.info(`A default or a webhook makes ${place} differ from desired(). It is left so.`);
    }
    return object;
  }

  #createMissing(run: DependentRun, request: WriteRequest): Promise<Written> {
    const { spec, cache } = this.#objects;
    const { metadata } = request.manifest;
    return this.#inFight(run, this.#objects.creationId(run.primary, metadata), async () => {
      // Where the name may well be taken, a read finds that out without a refused write on every retry.
      if ((spec.adopt || cache.get(keyOf(metadata))) && (await run.client.get(spec.kind, metadata)))
        throw new StaleViewError(`${this.#objects.title(request.manifest)} exists already`);
      const written = await this.#create(run, request);
      // Once the spec has been edited, a missing object may as well be one that is newly wanted.
      if (request.irreplaceable && run.restore && (run.primary.metadata.generation ?? 1) === 1) {
        const message = `${this.#objects.title(request.manifest)} was not restored with its primary, and has been made anew`;
        announce(run, { type: 'Warning', reason: 'DependentNotRestored', message });
      }
      return { written, blame: 'someone keeps deleting it' };
    });
  }

  async #create(run: DependentRun, { key, manifest, handedOver }: WriteRequest): Promise<Written> {
    const { spec, cache, ownership } = this.#objects;
    const { name, namespace } = manifest.metadata;
    if (!cache.covers(namespace)) {
      throw new Error(`the operator does not watch namespace ${namespace}. Set "namespace: any" on the dependent`);
    }
    await this.#lossDetector?.beforeCreate(run, key, manifest.metadata);
    const predecessor = this.recreator.predecessors(run.primary)?.get(keyOf(manifest.metadata));
    const scale = valueAt(manifest, replicas) === undefined ? predecessor?.scale : undefined;
    const carried = scale === undefined ? handedOver : [...handedOver, { steps: replicas, initial: scale }];
    const whole = withInitialValues(manifest, carried, predecessor?.object);
    // No stored object is at version 1, so this creates, or fails with a conflict if the name is taken.
    let created = await run.client.apply(spec.kind, {
      ...whole,
      metadata: { ...whole.metadata, resourceVersion: '1' },
    });
    this.#written(run, undefined, created);
    if (run.plan) return notYetCreated;
    if (scale !== undefined) {
      // With no other owner, the replicas would go back to their default in our next apply.
      const scaler = run.client.with({ fieldManager: `${ownership.manager}/scale` });
      const metadata = { name, namespace, uid: created.metadata.uid };
      created = this.#written(run, created, await scaler.apply(spec.kind, { metadata, spec: { replicas: scale } }));
    }
    return this.#accept(run, manifest, created);
  }

  async #update(run: DependentRun, request: WriteRequest, current: AnyObject, update: ObjectUpdate): Promise<Written> {
    const { manifest, handedOver } = request;
    const title = this.#objects.title(current);
    const plan = await update.plan();
    if (plan.way === 'onlyAsNew')
      return this.#recreate(run, request, { live: await update.live(), manifest, handedOver, plan });
    const inherited = plan.inherited.slice(0, 10).join(', ') || undefined;
    if (run.plan) {
      run.plan.push({ ...plannedChange('update', this.#objects.name, [current, plan.result]), keeps: inherited });
      return plan.result;
    }
    const updated = await update.carryOut(plan);
    if (plan.unchecked)
      run.context.log.info(`${title} was not compared with a fresh creation: ${messageOf(plan.unchecked)}`);
    if (plan.displaced.length > 0) {
      const message = `Removed ${plan.displaced.join(', ')} from ${title}, which someone else had set and desired() rules out`;
      announce(run, { type: 'Warning', reason: 'DependentRepaired', message });
    }
    if (inherited) {
      const message = `${title} came with ${inherited}, which desired() does not set. That is kept.`;
      announce(run, { type: 'Warning', reason: 'FieldsKept', message });
    }
    return this.#accept(run, manifest, updated);
  }

  async #recreate(run: DependentRun, request: WriteRequest, replacement: Replacement): Promise<Written> {
    const change = this.recreator.check(replacement);
    run.plan?.push(change);
    if (run.plan) return notYetCreated;
    await run.confirmPrimary();
    // Only what is ours can be deleted, so an object that is being adopted has to become ours first.
    const ours = await this.#mark(run, replacement.manifest, replacement.live);
    const obstacle = await this.recreator.remove(run, replacement, ours);
    return obstacle ? this.#poll(run, obstacle) : this.#create(run, request);
  }

  #written(run: DependentRun, before: AnyObject | undefined, after: AnyObject): AnyObject {
    run.saw(this.#objects.name, versionOf(after));
    run.plan?.push(plannedChange(before ? 'update' : 'create', this.#objects.name, [before, after]));
    return after;
  }
}
