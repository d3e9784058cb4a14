import { readFileSync } from 'node:fs';
import { field } from '../../runtime/kube/json.js';
import { manifestFiles } from '../../runtime/kube/manifest-files.js';
import type { Unstructured } from '../../runtime/kube/object.js';
import { itemsOf, parseManifests } from '../../runtime/kube/yaml.js';

/** A Kubernetes object, the path of a YAML file or of a folder of such files, or a list of any of these. */
export type Manifests = string | object | readonly (string | object)[];

/** The objects that manifests hold. Anything without a name, such as a kustomization, is left out. */
export function readManifests(manifests: Manifests): Unstructured[] {
  const read = (path: string): unknown[] =>
    manifestFiles(path)
      .flatMap((file) => parseManifests(readFileSync(file, 'utf8'), { filename: file }).flatMap(itemsOf))
      .filter((x) => field(field(x, 'metadata'), 'name') && field(x, 'kind') !== 'Kustomization');
  return [manifests].flat().flatMap((each) => (typeof each === 'string' ? read(each) : each)) as Unstructured[];
}
