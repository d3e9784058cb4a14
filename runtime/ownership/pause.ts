import type { AnyObject } from '../kube/object.js';

/** The annotation that stops a primary's reconciles, though not its cleanup. */
const pauseAnnotation = 'crdsmith/paused';

/** Whether a primary asks to be left alone. */
export function isPaused({ metadata }: AnyObject): boolean {
  return metadata.annotations?.[pauseAnnotation] === 'true';
}
