import type { ManyReferenceMapper } from '../authoring/mappers.js';
import { keyOf, type AnyObject } from '../kube/object.js';
import { matchesLabels, requirementsOf, type Requirement } from '../kube/selector.js';
import type { ReferenceSpec } from '../topology/topology.js';

/** What a primary names, with the namespace filled in. */
export type Wanted =
  | { readonly namespace: string | undefined; readonly name: string }
  | { readonly namespace: string | undefined; readonly requirements: readonly Requirement[] };

/** Runs a mapper, and checks what it returns against the relation. */
export function wantedBy(primary: AnyObject, mapper: ManyReferenceMapper<AnyObject>, spec: ReferenceSpec): Wanted[] {
  const home = primary.metadata.namespace;
  const targets = [mapper(primary) ?? []].flat().filter((x) => 'selector' in x || x.name);
  return targets.map((target) => {
    const namespace = spec.kind.namespaced ? target.namespace || home : undefined;
    if (namespace !== undefined && home !== undefined && namespace !== home && spec.namespace !== 'any') {
      throw new Error(`it names namespace ${namespace}. Set "namespace: any" on the reference to allow that`);
    }
    if ('selector' in target) {
      if (spec.cache === 'none') throw new Error('a reference with "cache: none" cannot use a selector');
      return { namespace, requirements: requirementsOf(target.selector) };
    }
    if (spec.kind.namespaced && !namespace)
      throw new Error(`it gave no namespace for the ${spec.kind.kind} "${target.name}"`);
    return { namespace, name: target.name };
  });
}

/** The terms under which to file a primary. A selector is filed under one of its labels, to narrow the search. */
export function termsOf(wanted: Wanted): string[] {
  if ('name' in wanted) return [keyOf(wanted)];
  const place = `?${wanted.namespace ?? ''}`;
  const narrow = wanted.requirements.find(({ operator }) => operator === 'In');
  return narrow ? (narrow.values ?? []).map((value) => `${place} ${narrow.key}=${value}`) : [place];
}

/** The terms of every selector that might match an object. */
export function selectorTermsFor({ metadata }: AnyObject): string[] {
  const labels = Object.entries(metadata.labels ?? {}).map(([key, value]) => ` ${key}=${value}`);
  return ['?', ...(metadata.namespace ? [`?${metadata.namespace}`] : [])].flatMap((place) =>
    ['', ...labels].map((label) => place + label),
  );
}

/** Whether a selector among these matches an object. */
export function selects(all: readonly Wanted[], { metadata }: AnyObject): boolean {
  return all.some(
    (wanted) =>
      'requirements' in wanted &&
      (wanted.namespace ?? metadata.namespace) === metadata.namespace &&
      matchesLabels(wanted.requirements, metadata.labels),
  );
}
