/** The body of an error response. */
export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: { uid?: string; retryAfterSeconds?: number; causes?: StatusCause[] };
}

/** One reason for a refusal, such as an invalid field. */
export interface StatusCause {
  reason?: string;
  message?: string;
  field?: string;
}

/** The API server refused a request. */
export class ApiError extends Error {
  override readonly name: string = 'ApiError';
  /** The HTTP status, such as 404. */
  readonly code: number;
  /** The server's word for it, such as `NotFound`, `Conflict`, `AlreadyExists`, `Forbidden` or `Invalid`. */
  readonly reason: string;
  readonly causes: readonly StatusCause[];
  /** How many milliseconds the server asked to wait, or 0. */
  readonly retryAfter: number;

  constructor(action: string, status: Status) {
    super(`Cannot ${action}: ${status.message ?? 'no reason given'} (${status.code})`);
    this.code = status.code ?? 500;
    this.reason = status.reason ?? 'Unknown';
    this.causes = status.details?.causes ?? [];
    this.retryAfter = (status.details?.retryAfterSeconds ?? 0) * 1000;
  }
}

/** A request got no complete answer. A write may or may not have happened. */
export class ConnectionError extends Error {
  override readonly name: string = 'ConnectionError';
}

/** A write was held back, since what it rests on has to be read from the server first. */
export class StaleViewError extends Error {}

/** Whether an error is a refusal with one of these HTTP statuses. */
export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Whether a write was refused because its object has changed, gone or been replaced since it was read. */
export function isStale(error: unknown): boolean {
  if (error instanceof StaleViewError) return true;
  return hasCode(error, 404, 409) || (hasCode(error, 422) && error.causes.some((x) => x.field === 'metadata.uid'));
}

/** A `catch` handler for calls whose object may be missing. */
export function ignoreNotFound(error: unknown): undefined {
  if (hasCode(error, 404)) return undefined;
  throw error;
}
