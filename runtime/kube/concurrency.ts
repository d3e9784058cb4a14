import { combine } from './errors.js';

/** Runs a task for each item, 16 at a time. One failure stops no other; all are thrown together at the end. */
export async function forEachConcurrently<T>(items: Iterable<T>, task: (item: T) => Promise<unknown>): Promise<void> {
  const all = [...items];
  if (all.length === 1) return void (await task(all[0]!));
  const errors: unknown[] = [];
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < all.length) await task(all[next++]!).catch((error: unknown) => errors.push(error));
  };
  await Promise.all(Array.from({ length: Math.min(16, all.length) }, worker));
  if (errors.length > 0) throw combine(errors);
}
