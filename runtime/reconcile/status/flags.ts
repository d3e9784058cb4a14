import type { Condition } from '../../authoring/reconciler.js';

// The conditions that the runtime has in a status only while they are True. It knows its own by their reasons.

/** kstatus, and so Helm and Flux, take this for a failure that waiting will not mend. */
export const stalledFlag: Condition = { type: 'Stalled', status: 'True', reason: 'OperationStalled' };

/** Says that `Ready` and the rest of the status are no longer kept up to date. */
export const pausedFlag: Condition = {
  type: 'Paused',
  status: 'True',
  reason: 'PausedByAnnotation',
  message: 'It is not reconciled until the annotation crdsmith/paused is removed',
};
