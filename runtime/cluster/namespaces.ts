/** The namespaces that an operator watches: all, its own, a list, or those that match a label selector. */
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
