import { groupOf } from '../../runtime/kube/kind.js';
import { kebabCase } from '../../runtime/kube/names.js';
import type { CheckedConfig } from '../input/read-config.js';
import { Names, pascalCase } from '../text/source-text.js';
import { qualifiedName } from './kind-table.js';
import type { ResolvedKind } from './project.js';

/** What a key under `controllers` must look like to be a name. */
export const controllerName = /^[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?$/;

/** What `generated/` tells of the names that controllers have had. */
export interface EarlierNames {
  /** The controllers of the last run, as `Kind.group` by name. */
  readonly previous: ReadonlyMap<string, string>;
  /** The folders under `controllers/` that hold a reconciler and no `model.gen.ts`, as after a clean-up. */
  readonly stubFolders?: ReadonlySet<string>;
}

interface Entry {
  readonly key: string;
  readonly kind: ResolvedKind;
  name: string | undefined;
}

/** The kind, then the kind with the start of its group, then with all of it. */
function candidatesOf({ kind }: Entry): string[] {
  const group = groupOf(kind);
  const prefixed = [group.split('.')[0] || 'core', group].map((prefix) => pascalCase(`${prefix}.${kind.kind}`));
  return [kind.kind, ...prefixed].filter((name) => /^[A-Za-z]/.test(name));
}

/**
 * Names each controller that lacks a name after its kind, and its group too where two share a kind. One that has had
 * a name keeps it: finalizers and labels derive from it. Returns those whose name their kind alone does not settle.
 */
export function nameControllers<E extends Entry>(
  entries: readonly E[],
  { previous, stubFolders = new Set() }: EarlierNames,
  report: CheckedConfig['report'],
): Set<E> {
  const unnamed = (): E[] => entries.filter(({ name }) => !name);
  const derived = unnamed();
  const taken = new Names(entries.flatMap(({ name }) => (name ? kebabCase(name) : [])));
  const counts = new Map<string, number>();
  for (const { kind } of entries) counts.set(kebabCase(kind.kind), (counts.get(kebabCase(kind.kind)) ?? 0) + 1);
  const sharesKind = ({ kind }: E): boolean => counts.get(kebabCase(kind.kind))! > 1;
  const assign = (entry: E, names: string[]): void => {
    const id = taken.take(...names.map(kebabCase));
    entry.name = names.find((name) => kebabCase(name) === id) ?? pascalCase(id);
  };
  const withStubs = (entry: E): string[] =>
    [...new Set(candidatesOf(entry))].filter((name) => stubFolders.has(kebabCase(name)) && !taken.has(kebabCase(name)));

  for (const entry of unnamed()) {
    const kept = candidatesOf(entry).find((name) => previous.get(name) === qualifiedName(entry.kind));
    if (kept) assign(entry, [kept]);
  }
  // With the models gone, the folders of the stubs still tell the names. One that is called after its group says whose
  // it is, so those go first, and the folder of the bare kind is then left for the CRD that came first.
  const claimants = (name: string): E[] => unnamed().filter((entry) => withStubs(entry).includes(name));
  for (const entry of unnamed().filter(sharesKind)) {
    const own = withStubs(entry).findLast((name) => name !== entry.kind.kind && claimants(name).length === 1);
    if (own) assign(entry, [own]);
  }
  for (const entry of unnamed()) {
    const [name, ...others] = withStubs(entry);
    if (!name) continue;
    if (others.length > 0 || claimants(name).length > 1)
      report(
        ['controllers', entry.key],
        `generated/controllers/${kebabCase(name)} has no model.gen.ts to say whether it is the controller of ${qualifiedName(entry.kind)}, whose finalizer must keep its name. If it is, put "${name}: { kind: ${qualifiedName(entry.kind)} }" under controllers. If it is unused, delete it.`,
      );
    else assign(entry, [name]);
  }
  for (const entry of unnamed()) {
    const names = candidatesOf(entry);
    assign(entry, sharesKind(entry) && names.length > 1 ? names.slice(1) : names);
  }
  return new Set(derived.filter((entry) => sharesKind(entry) || entry.name !== entry.kind.kind));
}
