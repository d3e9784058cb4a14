import type { PatchOperation } from '../../../client/client.js';
import { ApiError } from '../../../client/errors.js';
import { contentOf } from '../../../kube/content.js';
import { diffValues, leadingKeys } from '../../../kube/diff.js';
import { field, jsonEqual, type Fields } from '../../../kube/json.js';
import type { AnyObject } from '../../../kube/object.js';
import { entriesAfterTakeOver, hasFormerManager, isFirstApply } from '../../../ownership/field-managers.js';
import { fieldsOf, valueAt, type Entry } from '../../../ownership/field-set.js';
import { Draft, type UpdateRequest } from './draft.js';
import { fieldsNamed, isAllocated } from './dry-runs.js';
import { isAlike, removeStaleDefaults } from './stale-defaults.js';
import { merged, pathOf, type Surplus } from './surplus.js';
import { collidesInTemplate } from './template-collisions.js';

/** An object can be brought in line where it is: by a patch, if there is anything for it to do, and then by an apply. */
export interface InPlace {
  readonly way: 'inPlace';
  readonly patch: readonly PatchOperation[];
  /** The `managedFields` that the object is given along with the patch, if it is being taken over. */
  readonly entries: readonly Entry[] | undefined;
  /** The object as it will be. */
  readonly result: AnyObject;
  /** The paths of what others had added, and that has to go. */
  readonly displaced: readonly string[];
  /** For an object that is being taken over, the paths of what it has beyond a fresh creation, and keeps. */
  readonly inherited: readonly string[];
  /** Why it could not be compared with a fresh creation, if so. */
  readonly unchecked?: ApiError | undefined;
}

/** Only a new object can be what is desired. */
export interface OnlyAsNew {
  readonly way: 'onlyAsNew';
  /** The server's refusal of the update. There is none where it ignores the change instead. */
  readonly refusal: ApiError | undefined;
  /** The fields that cannot change, as far as is known. */
  readonly paths: readonly string[];
  /** The manifest as the server would spell it, with `500m` for `0.5`, if that is known. */
  readonly asCreated?: Fields;
  /** Why a new one would be refused too, if so. */
  readonly blocked: ApiError | undefined;
}

/** A part's path, with the name of an item such as a container. */
function titleOf(part: Surplus): string {
  const name = field(part.value, 'name');
  return typeof name === 'string' ? `${pathOf(part)} (${name})` : pathOf(part);
}

/** Works out what a refused apply would have led to. */
async function draftOfRefused(request: UpdateRequest, refusal: ApiError): Promise<Draft> {
  const { dryRuns, manifest } = request;
  if (refusal.code !== 500 && fieldsNamed(refusal).length === 0) throw refusal;
  const [live, fresh] = await Promise.all([request.live(), dryRuns.fresh()]);
  // An apply gives 500 for a manifest that does not fit the schema, and also for a stored object that no longer does.
  if (fresh instanceof ApiError && (refusal.code === 500 || (await dryRuns.asNew()).state === 'invalid')) throw refusal;
  const entries = live.metadata.managedFields ?? [];
  const more = fresh instanceof ApiError ? [] : (fresh.metadata.managedFields ?? []);
  const content = contentOf(live);
  const shape = fieldsOf([...entries, ...more, { fieldsV1: { 'f:metadata': {} } }]);
  const applied = merged(content, contentOf(manifest), shape) as Fields;
  return new Draft(request, { ...applied, metadata: content.metadata }, entries, more);
}

/** The `managedFields` that an object has to be given, and the parts that it keeps, if it is being taken over. */
async function takeOver(draft: Draft): Promise<{ entries?: Entry[] | undefined; inherited: Surplus[] }> {
  const { current, manifest, ownership, dryRuns } = draft.request;
  const first = isFirstApply(current, ownership);
  if (!first && !hasFormerManager(current, ownership)) return { inherited: [] };
  const [live, answer] = await Promise.all([draft.request.live(), first ? dryRuns.fresh() : undefined]);
  const fresh = answer && !(answer instanceof ApiError) ? contentOf(answer) : undefined;
  const made = first ? { desired: contentOf(manifest), fresh } : undefined;
  // Nothing tells whether an older `desired()` set these before a backup, or someone else did.
  const inherited = (fresh ? draft.surplus : [])
    .filter((part) => part.keys[0] !== 'metadata' && !isAllocated(part.keys) && !draft.removed.includes(part))
    .filter((part) => draft.originOf(part) === 'foreign' && !isAlike(part.value, valueAt(fresh, part.steps)));
  return { entries: entriesAfterTakeOver(live, draft.entries, ownership, made), inherited };
}

/** The changed fields behind a refusal, which may name no more than `spec`. */
async function refusedPaths({ request, removed }: Draft, refusal: ApiError): Promise<string[]> {
  const named = fieldsNamed(refusal);
  if (named.length === 0) throw refusal;
  const [live, fresh] = await Promise.all([request.live(), request.dryRuns.fresh()]);
  const isDesired = (path: string): boolean =>
    valueAt(
      request.manifest,
      leadingKeys(path).map((key) => `f:${key}`),
    ) !== undefined;
  const changes = diffValues(contentOf(live), contentOf(fresh instanceof ApiError ? request.manifest : fresh));
  const changed = changes.flatMap(({ path, after }) => (after !== undefined && isDesired(path) ? path : []));
  return [...changed, ...removed.map(pathOf)].filter((path) => named.some((each) => path.startsWith(each)));
}

async function onlyAsNew(
  { dryRuns }: UpdateRequest,
  refusal: ApiError | undefined,
  paths: readonly string[],
): Promise<OnlyAsNew> {
  const asNew = await dryRuns.asNew();
  if (asNew.state === 'invalid') throw refusal ?? new Error(`The server keeps ${paths.join(', ')}`);
  return { way: 'onlyAsNew', refusal, paths, blocked: asNew.state === 'blocked' ? asNew.error : undefined };
}

/**
 * Finds the way from an object to what a fresh creation would be, plus what others have added that does no harm.
 * It throws the server's refusal if there is none, as for an invalid manifest.
 *
 * An apply alone does not get there. It keeps all that another manager owns or that nobody does, even where that is
 * a leftover or collides with what is desired. So the server is asked, by dry runs, which of those parts have to go:
 *
 * 1. Those that we set once and have dropped.
 * 2. Those without which it accepts an update that it had refused.
 * 3. Defaults that a fresh creation would not have, and that it then replaces with what that would have.
 */
export async function planUpdate(request: UpdateRequest): Promise<InPlace | OnlyAsNew> {
  const applied = await request.dryRuns.applied();
  const refusal = applied instanceof ApiError ? applied : undefined;
  const draft =
    applied instanceof ApiError
      ? await draftOfRefused(request, applied)
      : new Draft(request, contentOf(applied), applied.metadata.managedFields ?? []);
  const dropped = draft.leaves.filter((part) => draft.originOf(part) === 'dropped');
  draft.removed.push(...dropped, ...draft.surplus.filter((part) => collidesInTemplate(request.manifest, part)));
  let accepted = refusal || draft.removed.length > 0 ? await draft.try() : applied;
  if (accepted instanceof ApiError) {
    const cause = refusal ?? accepted;
    const better = await draft.removeCollisions(fieldsNamed(accepted));
    if (!better) return onlyAsNew(request, cause, await refusedPaths(draft, cause));
    accepted = better;
  }
  const { result, stuck, unchecked } = await removeStaleDefaults(draft, accepted, dropped);
  if (stuck.length > 0) return onlyAsNew(request, undefined, stuck.map(pathOf));

  // An apply needs no help with a part that it removes, or that the server puts back anyway.
  const needed =
    refusal || draft.removed.some(({ steps }) => !jsonEqual(valueAt(result, steps), valueAt(applied, steps)));
  const { entries, inherited } = await takeOver(draft);
  const patch = needed || (entries && dropped.length > 0) ? await draft.patch() : [];
  if (refusal && patch.length === 0) throw refusal;
  return {
    way: 'inPlace',
    patch,
    entries,
    result: needed ? result : (applied as AnyObject),
    displaced: draft.removed.filter((part) => draft.originOf(part) === 'foreign').map(pathOf),
    inherited: inherited.map(titleOf),
    unchecked,
  };
}
