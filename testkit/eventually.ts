import { setTimeout as delay } from 'node:timers/promises';

/**
 * Waits for something that happens in the background, by repeating a check until it stops throwing. Use it in place of a
 * sleep: it returns as soon as the check passes, and a slow machine only makes it take longer.
 *
 * The check runs at once, and then after pauses that grow from 10 ms to 200 ms. It has to throw or reject to be repeated,
 * as `expect` does. One that returns `false` has passed.
 *
 * @example
 * ```ts
 * await eventually(async () => {
 *   const page = await cluster.client.get(WebPage, { name: 'hello', namespace });
 *   expect(page?.status?.observedGeneration).toBe(2);
 * });
 * ```
 * @param check - Runs many times, so it must be safe to repeat.
 * @param timeout - How long to keep trying, in milliseconds. The default is 30 s. A check that is running is never cut
 *   short, so one that hangs makes this hang too.
 * @returns What the check returned when it passed.
 * @throws The check's last error, once the time is up.
 */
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
