import type { ApiClient } from '../client/api-client.js';
import { retryOnConflict } from '../client/retry-on-conflict.js';
import { withUid } from '../kube/content.js';
import { jsonEqual } from '../kube/json.js';
import type { AnyKind } from '../kube/kind.js';
import type { AnyObject } from '../kube/object.js';
import type { Ownership } from './ownership.js';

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
export function setFinalizer(
  client: ApiClient,
  kind: AnyKind,
  object: AnyObject,
  ownership: Ownership,
  present: boolean,
): Promise<AnyObject | undefined> {
  return retryOnConflict(object, {
    async write(current) {
      const finalizers = finalizersWith(current, ownership, present);
      const { resourceVersion, finalizers: before = [] } = current.metadata;
      if (jsonEqual(finalizers, before)) return current;
      return client.patch(kind, current.metadata, { metadata: { resourceVersion, finalizers } });
    },
    reread: async ({ metadata }) => withUid(await client.get(kind, metadata), metadata.uid),
    tries: 10,
  });
}
