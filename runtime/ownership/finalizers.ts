import type { ApiClient } from '../client/api-client.js';
import { isStale } from '../client/errors.js';
import { jsonEqual } from '../kube/json.js';
import type { AnyKind } from '../kube/kind.js';
import type { AnyObject } from '../kube/object.js';
import type { Ownership } from './ownership.js';

const tries = 10;

/** An object's finalizers with ours present or not, under its current name. Others keep their places. */
export function finalizersWith({ metadata }: AnyObject, ownership: Ownership, present: boolean): readonly string[] {
  const { finalizers = [], deletionTimestamp } = metadata;
  // Nothing can be added to an object that is being deleted, so a former name has to do there.
  if (present && deletionTimestamp) return finalizers;
  const kept = finalizers.filter((x) => !ownership.finalizers.includes(x) || (present && x === ownership.finalizer));
  return present && !kept.includes(ownership.finalizer) ? [...kept, ownership.finalizer] : kept;
}

/**
 * Adds or removes our finalizer, and returns the object, or nothing if it is gone. It sends a merge patch tied to a
 * resource version: an apply would recreate a deleted object, and could not remove what an update wrote.
 */
export async function setFinalizer(
  client: ApiClient,
  kind: AnyKind,
  object: AnyObject,
  ownership: Ownership,
  present: boolean,
): Promise<AnyObject | undefined> {
  let current: AnyObject | undefined = object;
  for (let attempt = 1; current?.metadata.uid === object.metadata.uid; attempt++) {
    const finalizers = finalizersWith(current, ownership, present);
    const { resourceVersion, finalizers: before = [] } = current.metadata;
    if (jsonEqual(finalizers, before)) return current;
    try {
      return await client.patch(kind, current.metadata, { metadata: { resourceVersion, finalizers } });
    } catch (error) {
      if (!isStale(error) || attempt === tries) throw error;
      current = await client.get(kind, object.metadata);
    }
  }
  return undefined;
}
