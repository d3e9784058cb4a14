import type { Immutable } from '../kube/object.js';
import type { PodSpec, PodTemplateSpec } from './index.js';

/** A Pod template whose `spec` and `containers` are there, if only empty. */
export type PodTemplateParts = Immutable<PodTemplateSpec & { spec: PodSpec }>;

/**
 * Lets you use a Pod template from your custom resource in a Deployment, a Job or the like. A CRD's copy of that schema
 * is looser than Kubernetes' own, so its type does not fit there. This gives it Kubernetes' type, and an empty
 * `containers` if it has none. It checks nothing: the server does, when the object is written.
 *
 * @example
 * ```ts
 * import { podTemplate, type Desired } from 'crdsmith';
 * import type { Job } from 'crdsmith/kinds';
 *
 * function jobFor(spec: { template?: { spec?: object } }): Desired<Job> {
 *   const template = podTemplate(spec.template);
 *   return { spec: { template: { ...template, spec: { ...template.spec, restartPolicy: 'Never' } } } };
 * }
 * ```
 */
export function podTemplate(
  embedded: { readonly metadata?: object; readonly spec?: object } | undefined,
): PodTemplateParts {
  return { metadata: embedded?.metadata, spec: { containers: [], ...embedded?.spec } };
}
