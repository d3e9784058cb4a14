import { diffObjects } from '../api/diff.js';
import { describe } from '../api/kind.js';
import { versionOf, type AnyObject } from '../api/object.js';
import type { Change } from '../cache/cache.js';
import { goneVersion } from '../dependents/pass.js';
import { changedWithoutEdit } from './content.js';
import { noteLimit, type TriggerNote } from './history.js';

/** The annotation that stops a primary's reconciles, though not its cleanup. */
const pauseAnnotation = 'crdsmith/paused';

/** Why a primary is to be reconciled: an object changed, or something else that `cause` names. */
export interface Trigger {
  /** Missing for the primary itself. */
  readonly relation?: string | undefined;
  readonly change?: Change;
  readonly cause?: string;
}

/** Whether a primary asks to be left alone. */
export function isPaused({ metadata }: AnyObject): boolean {
  return metadata.annotations?.[pauseAnnotation] === 'true';
}

/** Whether a change gets past the author's filters. Some always do, and a filter that throws lets it through. */
export function passes(
  change: Change,
  filters: readonly ((before: AnyObject, after: AnyObject) => boolean)[],
): boolean {
  const { before, after } = change;
  if (!before || !after || before.metadata.uid !== after.metadata.uid) return true;
  if (before.metadata.deletionTimestamp !== after.metadata.deletionTimestamp || isPaused(before) !== isPaused(after))
    return true;
  try {
    return filters.some((filter) => filter(before, after)) || changedWithoutEdit(change);
  } catch {
    return true;
  }
}

/** The version of an object that a change leads to. */
export function versionAfter({ before, after }: Change): string {
  return after ? versionOf(after) : goneVersion(before!.metadata.uid);
}

/** A trigger as history keeps it. */
export function noteOf({ relation, change, cause }: Trigger): TriggerNote {
  if (!change) return { cause: cause!, relation };
  const { before, after, initial } = change;
  const subject = (after ?? before)!;
  const object = describe(subject, subject.metadata);
  if (!after) return { cause: 'deleted', relation, object };
  if (before?.metadata.uid !== after.metadata.uid) return { cause: initial ? 'listed' : 'created', relation, object };
  const fields = diffObjects(before, after)
    .slice(0, noteLimit)
    .map(({ path }) => path);
  return { cause: 'updated', relation, object, fields };
}
