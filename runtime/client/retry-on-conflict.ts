import type { AnyObject } from '../kube/object.js';
import { isStale } from './errors.js';

/** A write that is tied to the version of the object that it was worked out for. */
export interface VersionedWrite<T> {
  /** Works out the write for this version of the object, and sends it. */
  write(object: AnyObject): Promise<T>;
  /** The object as the server has it now, or nothing if there is no longer anything to write to. */
  reread(sent: AnyObject, error: unknown): Promise<AnyObject | undefined>;
  /** Whether a refusal means that the object has changed since it was read. The default is `isStale`. */
  readonly isConflict?: (error: unknown) => boolean;
  readonly tries: number;
}

/**
 * Sends a write until no other writer has come between the read and it. The last try's conflict is thrown.
 * Resolves to nothing if there is no object to begin with, or `reread` gives up.
 */
export async function retryOnConflict<T>(
  first: AnyObject | undefined,
  request: VersionedWrite<T>,
): Promise<T | undefined> {
  const { tries, isConflict = isStale } = request;
  let object = first;
  for (let attempt = 1; object; attempt++) {
    try {
      return await request.write(object);
    } catch (error) {
      if (!isConflict(error) || attempt === tries) throw error;
      object = await request.reread(object, error);
    }
  }
  return undefined;
}
