import type { Change } from '../cache/cache.js';
import { jsonEqual } from '../kube/json.js';
import type { AnyObject } from '../kube/object.js';
import { readState } from '../state/state-format.js';
import { journalsName } from './journal-format.js';
import { schedulesName } from './schedule.js';

function progressIn(stateObject: AnyObject): unknown {
  try {
    const { records } = readState(stateObject);
    return [journalsName, schedulesName].map((name) => Object.fromEntries(records.get(name) ?? []));
  } catch {
    return 'unreadable';
  }
}

/**
 * Whether an update of a state object changes a journal or a schedule. Unless the primary's own reconcile wrote that,
 * it is a reason for another: a person has repaired the record, or the cache has only now heard of the last leader's write.
 */
export function changesProgress({ before, after }: Change): boolean {
  return !!before && !!after && !jsonEqual(progressIn(before), progressIn(after));
}
