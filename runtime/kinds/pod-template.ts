import type { Immutable } from '../kube/object.js';
import type { PodSpec, PodTemplateSpec } from './index.js';

/** A Pod template whose `spec` and `containers` are there, if only empty. */
export type PodTemplateParts = Immutable<PodTemplateSpec & { spec: PodSpec }>;

/**
 * Takes the Pod template that a custom resource embeds as Kubernetes' own. A CRD's copy of that schema is looser, with
 * nothing required or numbers as quantities, so its type does not fit. The server checks the values when they are applied.
 */
export function podTemplate(
  embedded: { readonly metadata?: object; readonly spec?: object } | undefined,
): PodTemplateParts {
  return { metadata: embedded?.metadata, spec: { containers: [], ...embedded?.spec } };
}
