import { setTimeout as delay } from 'node:timers/promises';

/** Repeats a check until it stops throwing, and returns its result. After `timeout` ms its last error is thrown. */
export async function eventually<T>(check: () => T | Promise<T>, timeout = 30_000): Promise<T> {
  const deadline = performance.now() + timeout;
  for (let pause = 10; ; pause = Math.min(200, pause * 1.5)) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await delay(pause);
  }
}
