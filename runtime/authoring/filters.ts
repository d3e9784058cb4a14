import { jsonEqual } from '../kube/json.js';
import type { Filter } from './reconciler.js';

/**
 * Passes an update that raises `metadata.generation`, as an edit of the spec does. A change of labels or annotations
 * does not. For a kind without a generation, such as ConfigMap, it passes every update.
 */
export const generationChanged: Filter = (before, after) =>
  after.metadata.generation === undefined || before.metadata.generation !== after.metadata.generation;

/** Passes an update that adds, changes or removes a label. */
export const labelsChanged: Filter = (before, after) => !jsonEqual(before.metadata.labels, after.metadata.labels);

/** Passes an update that adds, changes or removes an annotation. */
export const annotationsChanged: Filter = (before, after) =>
  !jsonEqual(before.metadata.annotations, after.metadata.annotations);
