import { longestDelay } from '../kube/time.js';

/** How long code has to return once its time is up, before the reconcile goes on without it. */
const grace = 1000;

/** The wait for the author's code has ended, although the code has not. */
export class AbandonedError extends Error {}

/** The time that one reconcile may take. A promise cannot be cancelled, so code that overruns it is left behind. */
export class Deadline {
  readonly #waiting = new Set<() => void>();
  #timer: NodeJS.Timeout | undefined;
  #expired = false;

  /** Expires after this many milliseconds, and then calls `onExpiry`. */
  start(ms: number, onExpiry: () => void): void {
    this.#timer = setTimeout(() => (this.expire(), onExpiry()), Math.min(ms, longestDelay));
  }

  /** Lets the process end while the deadline is still pending. */
  unref(): void {
    this.#timer?.unref();
  }

  /** Says that the time is up now. */
  expire(): void {
    this.clear();
    if (!this.#expired) for (const startGrace of this.#waiting) startGrace();
    this.#expired = true;
  }

  clear(): void {
    clearTimeout(this.#timer);
  }

  /** Waits for code, but past the deadline only for a moment. Then it rejects with an `AbandonedError`. */
  bound<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let timer: NodeJS.Timeout | undefined;
      const startGrace = (): void => void (timer = setTimeout(() => reject(new AbandonedError()), grace));
      if (this.#expired) startGrace();
      else this.#waiting.add(startGrace);
      void work.then(resolve, reject).then(() => (clearTimeout(timer), this.#waiting.delete(startGrace)));
    });
  }
}
