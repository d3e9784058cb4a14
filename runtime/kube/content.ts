import type { Change } from '../cache/cache.js';
import { jsonEqual } from './json.js';
import { versionOf, type AnyObject } from './object.js';

/** Whether two objects agree in all but metadata and status: in `spec`, or in such as a ConfigMap's `data`. */
export function sameContent(a: AnyObject, b: AnyObject): boolean {
  const omitted = { metadata: undefined, status: undefined };
  return jsonEqual({ ...a, ...omitted }, { ...b, ...omitted });
}

/**
 * Whether an object reads differently although nobody has edited it. The server prunes and defaults a custom resource
 * on each read, so when its CRD changes, a field can appear under the same resource version. It can also first show in
 * the answer to a status or finalizer write, under the same generation. No filter expects either.
 */
export function changedWithoutEdit({ before, after }: Change): boolean {
  if (!before || !after || before.metadata.uid !== after.metadata.uid) return false;
  if (versionOf(before) === versionOf(after)) return true;
  const { generation } = after.metadata;
  return generation !== undefined && generation === before.metadata.generation && !sameContent(before, after);
}
