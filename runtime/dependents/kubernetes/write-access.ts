import { keyOf, type AnyObject } from '../../kube/object.js';
import { isCloneOf } from '../../ownership/former-owners.js';
import { boundOwner, controllerOf, labels } from '../../ownership/ownership.js';
import type { Pass } from '../dependent-run.js';
import type { OwnedObjects } from './owned-objects.js';

/**
 * Whether a primary may write an object that has the name of one of its dependents.
 *
 * - `owned`: it is the primary's.
 * - `restored`: it was made for a primary that is gone, as after a restore or an orphan deletion, and is ours again.
 * - `adoptable`: it is nobody's, and the dependent has `adopt: true`.
 * - `leaving`: it is on its way out, and the name will be free.
 * - `foreign`: it must be left alone.
 */
export type Ownership =
  | { readonly state: 'owned' | 'restored' | 'adoptable' }
  | { readonly state: 'leaving' | 'foreign'; readonly reason: string };

const owned: Ownership = { state: 'owned' };

function unlessLeaving({ metadata }: AnyObject, ownership: Ownership): Ownership {
  return metadata.deletionTimestamp ? { state: 'leaving', reason: 'it is being deleted' } : ownership;
}

function foreign(objects: OwnedObjects, object: AnyObject, reason: string): Ownership {
  return { state: 'foreign', reason: `${objects.title(object)} ${reason}` };
}

/** Judges an object that the primary owns, which another of its dependents may have made. */
export function ownershipOfOwned(objects: OwnedObjects, object: AnyObject): Ownership {
  const { tracking, names } = objects;
  if (object.metadata.deletionTimestamp || tracking.isLabelled(object, names)) return unlessLeaving(object, owned);
  const { [labels.operator]: operator, [labels.controller]: by, [labels.dependent]: as } = object.metadata.labels ?? {};
  if (!operator || !by || as === undefined) return owned;
  const same = tracking.operators.includes(operator) && tracking.controllers.includes(by);
  const maker = `dependent "${as}"${same ? '' : ` of ${operator}/${by}`}`;
  return foreign(objects, object, `was made by ${maker}. After a rename, set "formerly".`);
}

/** The living primary that an object with our marks and no controller belongs to, if there is one besides this. */
async function livingOwner(pass: Pass, objects: OwnedObjects, object: AnyObject): Promise<string | undefined> {
  const bound = boundOwner(object);
  if (bound) return objects.formerOwners.find(pass, bound);
  const uid = object.metadata.labels![labels.ownerUid]!;
  if (uid === pass.primary.metadata.uid || uid === pass.restore?.formerUid) return undefined;
  const key = await objects.formerOwners.find(pass, { uid });
  return key === undefined || isCloneOf(pass, key, uid) ? undefined : key;
}

/** Judges an object that was read from the server under a name that `desired()` gave. */
export async function ownershipOf(pass: Pass, objects: OwnedObjects, object: AnyObject): Promise<Ownership> {
  const { tracking, names, spec } = objects;
  if (tracking.owns(pass.primary, object)) return ownershipOfOwned(objects, object);
  const belongsTo = (holder: string): Ownership =>
    foreign(objects, object, `already exists and belongs to ${holder}. Give the dependent another name.`);
  const controller = controllerOf(object);
  if (controller) {
    // After an ordinary deletion the garbage collector is about to take it.
    return tracking.ownerOf(object)?.key === keyOf(pass.primary.metadata)
      ? { state: 'leaving', reason: 'one that an earlier primary of this name left has yet to be deleted' }
      : belongsTo(`${controller.kind} ${controller.name}`);
  }
  const marked = tracking.isLabelled(object, names) && !!object.metadata.labels![labels.ownerUid];
  const original = marked ? await livingOwner(pass, objects, object) : undefined;
  if (marked && original === undefined) return unlessLeaving(object, { state: 'restored' });
  const bound = boundOwner(object);
  if (bound) return belongsTo(bound.key);
  if (spec.adopt) return unlessLeaving(object, { state: 'adoptable' });
  return foreign(
    objects,
    object,
    original === undefined
      ? `already exists and is not this operator's. Use another name, or set "adopt: true" to take it over.`
      : `already exists and is not this operator's: it is a copy of an object of ${original}, which still exists. ` +
          `Delete the copy, or set its label ${labels.ownerUid} to ${pass.primary.metadata.uid} to have it used.`,
  );
}
