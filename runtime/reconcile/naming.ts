import type { Context } from '../authoring/context.js';
import type { AnyModel } from '../authoring/definition.js';
import { kebabCase, safeLabel, safeName } from '../kube/names.js';

/** The names and labels that derive from a primary. No rename of the operator changes them: selectors are immutable. */
export function namingFor(kind: string, name: string): Pick<Context<AnyModel>, 'safeName' | 'selectorLabels'> {
  return {
    safeName: (target, suffix) => safeName(suffix ? `${name}-${suffix}` : name, target),
    selectorLabels: (component) => ({
      'app.kubernetes.io/name': safeLabel(kebabCase(kind)),
      'app.kubernetes.io/instance': safeLabel(name),
      'app.kubernetes.io/component': safeLabel(component),
    }),
  };
}
