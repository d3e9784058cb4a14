import type { AnyModel } from '../authoring/definition.js';
import type { ReconcilerOptions } from '../authoring/reconciler.js';

/** Settings that replace those of every reconciler class. */
export interface Overrides extends Pick<ReconcilerOptions<AnyModel>, 'concurrency' | 'retry' | 'rateLimit' | 'resync'> {
  /** Replaces {@link ReconcilerOptions.timeout} for every controller. */
  readonly reconcileTimeout?: number;
  /**
   * In a restore from backup, a primary may come back before its state and its dependents. This is how long after its
   * creation it waits for them, before it makes a new password or the like.
   *
   * @defaultValue 20 seconds
   */
  readonly restoreWait?: number;
}
