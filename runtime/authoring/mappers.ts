import { field } from '../kube/json.js';
import { groupOf, type Kind } from '../kube/kind.js';
import { parseKey, type Immutable, type ObjectKey } from '../kube/object.js';
import type { LabelSelector } from '../kube/selector.js';
import type { MetadataOnly } from './model.js';

/** What a primary names: an object, or those with some labels. The namespace defaults to the primary's. */
export type ReferenceTarget =
  ObjectKey | { readonly selector: Immutable<LabelSelector>; readonly namespace?: string | undefined };

/** Says which one object a primary names, if any. It must be pure. */
export type ReferenceMapper<P> = (primary: P) => ReferenceTarget | undefined;

/** Says which objects a primary names. It must be pure. */
export type ManyReferenceMapper<P> = (primary: P) => ReferenceTarget | readonly ReferenceTarget[] | undefined;

/** Says which primaries an object names. The namespace defaults to the object's. It must be pure. */
export type ReferrerMapper<T> = (object: T) => ObjectKey | readonly ObjectKey[] | undefined;

/** A mapper that names an object's owners of one kind. */
export function byOwner(kind: Kind<unknown>): (object: MetadataOnly) => ObjectKey[] {
  return ({ metadata }) =>
    (metadata.ownerReferences ?? [])
      .filter((owner) => owner.kind === kind.kind && groupOf(owner) === groupOf(kind))
      .map(({ name }) => ({ name }));
}

/** A mapper that reads a name from a label, and optionally a namespace from another. */
export function byLabel(nameLabel: string, namespaceLabel?: string): (object: MetadataOnly) => ObjectKey | undefined {
  return ({ metadata: { labels } }) => {
    const name = field(labels, nameLabel) as string | undefined;
    const namespace = namespaceLabel === undefined ? undefined : (field(labels, namespaceLabel) as string | undefined);
    return name ? { name, namespace } : undefined;
  };
}

/** A mapper that reads `name` or `namespace/name` from an annotation. */
export function byAnnotation(annotation: string): (object: MetadataOnly) => ObjectKey | undefined {
  return ({ metadata }) => {
    const value = (field(metadata.annotations, annotation) as string | undefined)?.trim();
    return value ? parseKey(value) : undefined;
  };
}
