import type { AnyModel } from '../authoring/definition.js';
import type { ReconcilerOptions } from '../authoring/reconciler.js';

/** Settings that replace those of every reconciler class. */
export interface Overrides extends Pick<ReconcilerOptions<AnyModel>, 'concurrency' | 'retry' | 'rateLimit' | 'resync'> {
  /** Replaces their `timeout`. */
  readonly reconcileTimeout?: number;
  /** How long after its creation a restored primary waits for its state and values made once. The default is 20 s. */
  readonly restoreWait?: number;
}
