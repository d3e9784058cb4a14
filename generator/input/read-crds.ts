import { existsSync } from 'node:fs';
import { basename, relative, sep } from 'node:path';
import { field, isFields, jsonEqual, type Fields } from '../../runtime/kube/json.js';
import { manifestFiles } from '../../runtime/kube/manifest-files.js';
import { itemsOf } from '../../runtime/kube/yaml.js';
import { checkCrd } from './check-crd.js';
import type { Crd } from './crd.js';
import { UserError, type Problem } from './problems.js';
import { readText } from './text-file.js';
import { limits, parseDocuments } from './yaml-documents.js';

/** What a folder of CRDs holds. */
export interface CrdFolder {
  /** In order of group and kind. */
  readonly crds: readonly Crd[];
  /** How many objects are not CRDs. */
  readonly skipped: number;
}

/** A CRD's spec with the defaults that a server adds, so that an export equals the file that it was made from. */
function comparable({ manifest, kind }: Crd): unknown {
  const spec = manifest.spec as Fields;
  const names = { singular: kind.toLowerCase(), listKind: `${kind}List`, ...(spec.names as Fields) };
  return { conversion: { strategy: 'None' }, ...spec, preserveUnknownFields: undefined, names };
}

/** A kustomize patch has a CRD's kind and name, but does not say what the CRD is. */
function isPatch({ spec }: Fields): boolean {
  return ['group', 'names', 'scope'].every((key) => field(spec, key) === undefined);
}

/** Reads every CRD below a folder, and reports the faults of all files at once. */
export function readCrds(root: string, folder: string): CrdFolder {
  const byName = new Map<string, Crd>();
  const patches: (Problem & { name: unknown })[] = [];
  const problems: Problem[] = [];
  let skipped = 0;
  const attempt = (read: () => void): void => {
    try {
      read();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push({ message: error.message });
    }
  };
  const add = (crd: Crd): void => {
    const name = `${crd.plural}.${crd.group}`;
    const earlier = byName.get(name);
    if (!earlier) return void byName.set(name, crd);
    if (earlier.external === crd.external && jsonEqual(comparable(earlier), comparable(crd))) return;
    const how =
      earlier.external === crd.external ? 'differently' : 'as well, and only one of the two is under external/';
    problems.push({ ...crd, message: `CRD ${name} is defined in ${earlier.file}:${earlier.line} ${how}. Keep one.` });
  };
  for (const path of existsSync(folder) ? manifestFiles(folder) : []) {
    if (/^kustomization\.ya?ml$/i.test(basename(path))) continue;
    const file = relative(root, path).split(sep).join('/');
    const external = relative(folder, path).split(sep)[0] === 'external';
    attempt(() => {
      const { documents, lineOf } = parseDocuments(readText(path, file, limits.megabytes), file);
      for (const document of documents.flatMap(itemsOf)) {
        if (!isFields(document) || document.kind !== 'CustomResourceDefinition') skipped++;
        else if (!isPatch(document)) attempt(() => add(checkCrd(document, file, external, lineOf)));
        else
          patches.push({
            file,
            line: lineOf(document),
            name: field(document.metadata, 'name'),
            message: 'CRD has no spec.group, spec.names or spec.scope. Check its indentation.',
          });
      }
    });
  }
  problems.push(...patches.filter(({ name }) => !byName.has(name as string)));
  if (problems.length > 0) throw new UserError(problems);
  const id = ({ group, kind }: Crd): string => `${group} ${kind}`;
  return { crds: [...byName.values()].sort((a, b) => (id(a) < id(b) ? -1 : 1)), skipped: skipped + patches.length };
}
