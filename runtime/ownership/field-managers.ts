import { jsonEqual, type Fields } from '../kube/json.js';
import type { AnyObject } from '../kube/object.js';
import { fieldsOf, setAt, valueAt, withoutPlaces, type Entry, type FieldSet } from './field-set.js';
import { labels, type Ownership } from './ownership.js';

/** Whether an entry holds what this controller set under an earlier name, or what the operator that it replaces set. */
function isFormer({ manager = '', operation, subresource }: Entry, ownership: Ownership): boolean {
  if (subresource === 'status') return false;
  return (
    ownership.replacedManagers.includes(manager) || (operation === 'Apply' && ownership.managers.indexOf(manager) > 0)
  );
}

function isOurApply({ manager, operation, subresource }: Entry, ownership: Ownership): boolean {
  return manager === ownership.manager && operation === 'Apply' && !subresource;
}

/** Whether a former field manager still holds fields, which would then stay when we do not set them. */
export function hasFormerManager({ metadata }: AnyObject, ownership: Ownership): boolean {
  return ownership.managers.length > 1 && !!metadata.managedFields?.some((entry) => isFormer(entry, ownership));
}

/** The fields that we have applied to an object, under any name. */
export function appliedFields({ metadata }: AnyObject, ownership: Ownership): FieldSet {
  return fieldsOf(metadata.managedFields?.filter((x) => isOurApply(x, ownership) || isFormer(x, ownership)) ?? []);
}

/**
 * Where a part that is not desired came from.
 *
 * - `dropped`: we set it, and no longer do.
 * - `foreign`: someone else set it.
 * - `unowned`: the server or a webhook did.
 */
export type Origin = 'dropped' | 'foreign' | 'unowned';

/** Tells the origins of an object's parts. `entries` are all of its `managedFields`, of which a cache has only ours. */
export function originsIn(
  entries: readonly Entry[],
  cached: AnyObject,
  ownership: Ownership,
): (part: { readonly steps: readonly string[] }) => Origin {
  const ours = appliedFields(cached, ownership);
  const others = entries.filter(({ manager = '' }) => !ownership.managers.includes(manager));
  const theirs = fieldsOf(others);
  // An update owns only what it changes. If it shares a field with us it came first, as the creator of an adopted
  // object did. Only an apply can ask to share one.
  const shared = fieldsOf(others.filter(({ operation }) => operation === 'Apply'));
  return ({ steps }) => {
    if (setAt(ours, steps) && !setAt(shared, steps)) return 'dropped';
    return setAt(theirs, steps) || entries.length === 0 ? 'foreign' : 'unowned';
  };
}

/** Whether an object has yet to be applied to for the first time: it is being adopted, or is back from a backup. */
export function isFirstApply(cached: AnyObject, ownership: Ownership): boolean {
  return Object.keys(appliedFields(cached, ownership)).length === 0;
}

/**
 * The `managedFields` with which to take an object over, or nothing if they can stay. Former managers go. If `fresh`
 * is given, whoever made the object also loses what a fresh creation has too, so that from now on it changes as our
 * own objects do: a field that `desired()` drops goes, and a default follows the fields that it derives from.
 */
export function entriesAfterTakeOver(
  live: AnyObject,
  entries: readonly Entry[],
  ownership: Ownership,
  made: { readonly desired: Fields; readonly fresh: Fields | undefined } | undefined,
): Entry[] | undefined {
  const comesWithIt = (steps: readonly string[], whole: boolean): boolean => {
    if (!made) return false;
    const fresh = valueAt(made.fresh, steps);
    if (valueAt(made.desired, steps) !== undefined) return true;
    return fresh !== undefined && (!whole || jsonEqual(fresh, valueAt(live, steps)));
  };
  const others = entries.filter((entry) => !isOurApply(entry, ownership));
  const kept = others.flatMap((entry) => {
    if (isFormer(entry, ownership)) return [];
    const fieldsV1 = entry.subresource ? entry.fieldsV1! : withoutPlaces(entry.fieldsV1 as FieldSet, comesWithIt);
    return Object.keys(fieldsV1).length === 0 ? [] : { ...entry, fieldsV1 };
  });
  if (jsonEqual(kept, others)) return undefined;
  // The server takes an empty list for no change, and stops tracking an object that has no entry.
  const ours = live.metadata.managedFields?.find((entry) => isOurApply(entry, ownership)) ?? {
    manager: ownership.manager,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:metadata': { 'f:labels': { [`f:${labels.operator}`]: {} } } },
  };
  return [...kept, ours];
}
