import { setTimeout as delay } from 'node:timers/promises';

/** The longest delay that a Node timer holds. A longer one would fire at once. */
export const longestDelay: number = 2 ** 31 - 1;

/** Waits, and returns early, without an error, when the signal aborts. */
export async function sleep(ms: number, signal: AbortSignal): Promise<void> {
  await delay(Math.min(ms, longestDelay), undefined, { signal }).catch(() => undefined);
}

/** Waits for a promise, but no longer than `ms`. */
export async function within(ms: number, promise: Promise<unknown>): Promise<void> {
  const timer = new AbortController();
  await Promise.race([promise, sleep(ms, timer.signal)]).finally(() => timer.abort());
}

/** Delays that double from `initial` up to `max`, in milliseconds. */
export interface Backoff {
  readonly initial: number;
  readonly max: number;
}

/** The delay after the given number of failures in a row, less up to a fifth at random to spread retries out. */
export function backoffDelay({ initial, max }: Backoff, failures: number): number {
  return Math.min(max, initial * 2 ** (failures - 1)) * (1 - Math.random() / 5);
}
