import { jsonEqual } from '../kube/json.js';
import type { Filter } from './reconciler.js';

/** Passes a change of spec. A kind without a generation, such as ConfigMap, passes every change. */
export const generationChanged: Filter = (before, after) =>
  after.metadata.generation === undefined || before.metadata.generation !== after.metadata.generation;

/** Passes a change of labels. */
export const labelsChanged: Filter = (before, after) => !jsonEqual(before.metadata.labels, after.metadata.labels);

/** Passes a change of annotations. */
export const annotationsChanged: Filter = (before, after) =>
  !jsonEqual(before.metadata.annotations, after.metadata.annotations);
