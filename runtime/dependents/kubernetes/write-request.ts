import type { AnyObject } from '../../kube/object.js';
import { deletionPoll, type DependentRun } from '../dependent-run.js';
import type { HandedOver } from './hand-over.js';
import type { Manifest } from './manifest.js';
import type { WriteAccess } from './write-access.js';

/** One object to bring in line. */
export interface WriteRequest {
  readonly key: string;
  /** What `desired()` returned for it. */
  readonly desired: object;
  readonly manifest: Manifest;
  /** The fields that are left out of the manifest, since they are someone else's to manage. */
  readonly handedOver: readonly HandedOver[];
  /** The object that has its name now, as far as is known, and whose that is. */
  readonly current: AnyObject | undefined;
  readonly access: WriteAccess | undefined;
  /** Whether it cannot simply be made again, so that a restored primary waits for it to be restored too. */
  readonly irreplaceable: boolean;
}

/** What came of a `WriteRequest`: the object is as it should be, that has to wait, or a plan would create it. */
export type WriteResult =
  | { readonly state: 'inLine'; readonly object: AnyObject }
  | { readonly state: 'waiting'; readonly reason: string }
  | { readonly state: 'planned' };

/** Waits for something of which no event may tell, such as the end of a deletion. */
export function pollFor(run: DependentRun, reason: string): WriteResult {
  run.wakeWithin(deletionPoll);
  return { state: 'waiting', reason };
}
