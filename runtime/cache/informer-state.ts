/**
 * What an informer is doing. It starts with `listing`, and each state says how it is left.
 *
 * Three requests can come at any time. Each ends the watch or the pause that is under way, and `redirect` acts on it before
 * the next step: to stop, to catch up, and to list again because a new namespace could not be listed alone.
 */
export type InformerState = Listing | Watching | CatchingUp | Pausing | Stopped;

/**
 * Reads the whole collection, and swaps it into the stores at once.
 *
 * - The list is in: `watching`, from the list's version.
 * - It fails, or the CRD is missing: `pausing`, then `listing`.
 */
export interface Listing {
  readonly name: 'listing';
}

/**
 * Runs one watch to its end. Unless it is interrupted, `pausing` comes first, and then:
 *
 * - The server ended it on time: `watching`, which verifies if this watch was silent.
 * - The server ended a custom resource's watch early: `listing`. It does so when the CRD is edited, after which every
 *   object may read differently.
 * - The position has expired (410) or is ahead of the server (504, or found by verifying), or the CRD is gone (404):
 *   `listing`.
 * - It fails in any other way: `watching`, which verifies.
 */
export interface Watching {
  readonly name: 'watching';
  /**
   * Whether to ask, once the watch is open, if the server has gone back in time. After etcd is restored from a backup,
   * a watch from a version that the server has not reached again may be accepted, and then just stay silent.
   */
  readonly verify: boolean;
}

/**
 * Reads what has been written so far by short watches, which cost the server less than a list.
 *
 * - It reaches the server's version, or a watch is silent for its whole second: `watching`.
 * - Anything else: `listing`, which reports whatever is wrong, and needs no more of the server than it did at the start.
 */
export interface CatchingUp {
  readonly name: 'catchingUp';
}

/** Waits between two attempts. It goes on to `next` when the time is up, or when a request comes. */
export interface Pausing {
  readonly name: 'pausing';
  readonly milliseconds: number;
  /** How many catch-ups had been asked for when the last attempt began. One that came since then skips the pause. */
  readonly catchUpsAsked: number;
  readonly next: Listing | Watching;
}

/** The end. It is never left. */
export interface Stopped {
  readonly name: 'stopped';
}

/** What has been asked of an informer, and is not yet done. */
export interface Requests {
  readonly stop: boolean;
  readonly list: boolean;
  readonly catchUp: boolean;
}

/** The state to enter in place of `state`. A list also catches up, so only a watch gives way to anything but a stop. */
export function redirect(state: InformerState, requests: Requests): InformerState {
  if (requests.stop) return { name: 'stopped' };
  if (state.name !== 'watching') return state;
  if (requests.list) return { name: 'listing' };
  return requests.catchUp ? { name: 'catchingUp' } : state;
}

/** Whether a list of the whole collection is under way, or is the next thing to be sent. */
export function leadsToList(state: InformerState): boolean {
  return (state.name === 'pausing' ? state.next : state).name === 'listing';
}
