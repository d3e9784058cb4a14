import type { Change } from '../cache/cache.js';

/** Has the primary under `key` reconciled, because an object of one of its relations changed. */
export type Wake = (key: string, change: Change) => void;

/** Wakes each primary that an object was filed under before a change, or is now. */
export function wakeBoth(wake: Wake, before: readonly string[], after: readonly string[], change: Change): void {
  for (const key of before) if (!after.includes(key)) wake(key, change);
  for (const key of after) wake(key, change);
}
