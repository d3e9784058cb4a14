/**
 * The namespaces whose primaries an operator reconciles.
 *
 * - `'all'`: every namespace.
 * - `'own'`: that of the operator's Pod, or outside a Pod that of the kubeconfig's context.
 * - A list of names.
 * - `{ selector: 'team=a' }`: those with these labels, as they come and go.
 *
 * The generated RBAC follows `namespaces` in `operator.yaml`. If you watch others, grant the rights there yourself.
 */
export type Namespaces = 'all' | 'own' | readonly string[] | { readonly selector: string };

/** The namespaces that a setting names outright, or `undefined` for all and for a selector. */
export function listedNamespaces(namespaces: Namespaces, own: string): readonly string[] | undefined {
  if (namespaces === 'own') return [own];
  return Array.isArray(namespaces) ? [...new Set(namespaces as string[])] : undefined;
}

/** The label selector of a setting that has one. */
export function namespaceSelectorOf(namespaces: Namespaces): string | undefined {
  return typeof namespaces === 'object' && 'selector' in namespaces ? namespaces.selector : undefined;
}
