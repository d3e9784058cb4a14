/**
 * How one dependent fared in the workflow. Check `state` before reading `value`.
 *
 * - `ready`: it exists as desired, and is ready.
 * - `waiting`: it is not ready yet, or is being deleted, or this reconcile's view was out of date and another follows.
 * - `blocked`: something in its `dependsOn` is not ready, so it was left as it is.
 * - `absent`: it is not wanted, and is gone.
 * - `inactive`: its optional CRD, or that of something in its `dependsOn`, is not installed.
 * - `lost`: someone else deleted it, and its `onLost` forbids making it again.
 * - `failed`: its code or a request threw `error`, or the object itself reports failure.
 */
export type Outcome<T> =
  | { readonly state: 'ready'; readonly value: T }
  | { readonly state: 'waiting'; readonly reason: string; readonly value: T | undefined }
  | { readonly state: 'failed'; readonly reason: string; readonly value: T | undefined; readonly error?: unknown }
  | { readonly state: 'blocked' | 'inactive' | 'lost'; readonly reason: string }
  | { readonly state: 'absent' };

/** Return this from `desired()` to have the dependent, and all that depends on it, deleted. */
export const absent: unique symbol = Symbol.for('crdsmith.absent');

/** The type of `absent`. */
export type Absent = typeof absent;

/** Throw this when trying again cannot help. There is no retry, but changes and polls still reconcile the primary. */
export class TerminalError extends Error {
  override readonly name: string = 'TerminalError';
}

/** Whether no part of an error is worth a retry. */
export function isTerminal(error: unknown): boolean {
  if (error instanceof TerminalError) return true;
  if (error instanceof AggregateError) return error.errors.length > 0 && error.errors.every(isTerminal);
  return error instanceof Error && isTerminal(error.cause);
}
