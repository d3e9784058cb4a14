import { field, isFields } from '../kube/json.js';
import type { AnyObject } from '../kube/object.js';
import type { Ownership } from './ownership.js';

/**
 * What a primary with state or values made once says of itself, in an annotation. A backup keeps the annotation and
 * a restore changes the uid, so the two differ on a primary that has been restored.
 */
export interface Identity {
  readonly uid: string;
  readonly name: string;
  /** The kind that holds its state, if there is anything in it. */
  readonly state?: string | undefined;
  /** The name of that object. Inherited state keeps its name, which then no longer follows from the uid. */
  readonly stateName?: string | undefined;
  /** The uid that it had in the backup. */
  readonly restoredFrom?: string | undefined;
}

/** What is known of the backup that a primary came from. */
export interface Restore {
  /** Missing if the primary had no identity annotation. */
  readonly formerUid: string | undefined;
  readonly mayHaveHadState: boolean;
  /** For how many more milliseconds the rest of the backup is waited for. */
  readonly wait: number;
}

/** How long after its creation a restored primary waits for the rest of its backup, unless told otherwise. */
export const defaultRestoreWait = 20_000;

/** A primary's identity annotation. One that was copied to a primary of another name does not count. */
export function identityOf({ metadata }: AnyObject, ownership: Ownership): Identity | undefined {
  const text = ownership.identityAnnotations.map((name) => metadata.annotations?.[name]).find(Boolean);
  if (!text) return undefined;
  try {
    const identity: unknown = JSON.parse(text);
    const valid = isFields(identity) && typeof identity.uid === 'string' && identity.name === metadata.name;
    if (valid && !/^[a-z0-9][-a-z0-9.]*$/.test((identity.stateName ?? 'none') as string)) return undefined;
    return valid ? (identity as unknown as Identity) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a primary has our finalizer although we never put it there, so that it must have been created with it. */
function cameWithFinalizer({ metadata }: AnyObject, { ownFinalizers }: Ownership): boolean {
  return (
    !!metadata.finalizers?.some((name) => ownFinalizers.includes(name)) &&
    !metadata.managedFields?.some(({ fieldsV1 }) => field(field(fieldsV1, 'f:metadata'), 'f:finalizers'))
  );
}

/** Whether a cached primary came from a backup. One without an identity annotation may still show other signs. */
export function restoreOf(primary: AnyObject, ownership: Ownership, restoreWait: number): Restore | undefined {
  const { uid, labels, creationTimestamp = '' } = primary.metadata;
  const identity = identityOf(primary, ownership);
  const formerUid = identity?.uid === uid ? identity.restoredFrom : identity?.uid;
  if (!formerUid && !labels?.['velero.io/restore-name'] && !cameWithFinalizer(primary, ownership)) return undefined;
  return {
    formerUid,
    mayHaveHadState: !identity || !!identity.state,
    wait: Math.max(0, Date.parse(creationTimestamp) + restoreWait - Date.now()),
  };
}
