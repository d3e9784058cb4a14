/** The longest delay that a Node timer holds. A longer one would fire at once. */
export const longestDelay: number = 2 ** 31 - 1;

/** Waits, and returns early, without an error, when one of the signals aborts. */
export function sleep(ms: number, ...signals: (AbortSignal | undefined)[]): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      for (const signal of signals) signal?.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, Math.min(ms, longestDelay));
    for (const signal of signals) signal?.addEventListener('abort', end);
    if (signals.some((signal) => signal?.aborted)) end();
  });
}

/** Waits for a promise, but no longer than `ms`. */
export async function within(ms: number, promise: Promise<unknown>): Promise<void> {
  const timer = new AbortController();
  await Promise.race([promise, sleep(ms, timer.signal)]).finally(() => timer.abort());
}

/** Delays that double with each failure in a row. Each is shortened by up to a fifth at random. */
export interface Backoff {
  /** The delay after the first failure, in milliseconds. */
  readonly initial: number;
  /** The longest delay, in milliseconds. */
  readonly max: number;
}

/** The delay after the given number of failures in a row, less up to a fifth at random to spread retries out. */
export function backoffDelay({ initial, max }: Backoff, failures: number): number {
  return Math.min(max, initial * 2 ** (failures - 1)) * (1 - Math.random() / 5);
}
