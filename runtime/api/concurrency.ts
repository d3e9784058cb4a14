import { inspect } from 'node:util';

/** Runs a task for each item, 16 at a time. One failure stops no other; all are thrown together at the end. */
export async function forEachConcurrently<T>(items: Iterable<T>, task: (item: T) => Promise<unknown>): Promise<void> {
  const all = [...items];
  const errors: unknown[] = [];
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < all.length) await task(all[next++]!).catch((error: unknown) => errors.push(error));
  };
  await Promise.all(Array.from({ length: Math.min(16, all.length) }, worker));
  if (errors.length > 0) throw combine(errors);
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  const message: unknown = error instanceof Error ? error.message : error;
  return typeof message === 'string' ? message : inspect(message, { depth: 0, breakLength: Infinity });
}

/** One error that stands for several, and quotes the first few. */
export function combine(errors: readonly unknown[]): unknown {
  if (errors.length === 1) return errors[0];
  const rest = errors.length > 5 ? `; and ${errors.length - 5} more` : '';
  return new AggregateError(errors, errors.slice(0, 5).map(messageOf).join('; ') + rest);
}
