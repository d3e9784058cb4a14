import { Templates } from '../../generator/text/templates.js';
import { writeNew } from './write-new.js';

/** The CRD to start from. */
export interface StarterCrd {
  readonly kind: string;
  readonly group: string;
  readonly plural?: string | undefined;
  readonly clusterScoped?: boolean | undefined;
}

/** The plural that Kubernetes would guess for a kind. */
export function pluralOf(kind: string): string {
  const name = kind.toLowerCase();
  return /(s|x|z|ch|sh)$/.test(name) ? `${name}es` : `${name.replace(/([^aeiou])y$/, '$1ie')}s`;
}

/** Writes a CRD and a sample of it, and returns the paths of the new files. */
export function writeStarter(
  root: string,
  { kind, group, plural = pluralOf(kind), clusterScoped }: StarterCrd,
): string[] {
  const templates = new Templates();
  const values = { kind, group, plural, singular: kind.toLowerCase(), scope: clusterScoped ? 'Cluster' : 'Namespaced' };
  return [
    ...writeNew(root, `crds/${plural}.yaml`, templates.render('project/crd.yaml', values)),
    ...writeNew(root, `samples/${plural}.yaml`, templates.render('project/sample.yaml', values)),
  ];
}
