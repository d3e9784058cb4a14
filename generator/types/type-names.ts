import { digest } from '../../runtime/kube/json.js';
import { Names, pascalCase } from '../text/source-text.js';
import type { Shapes } from './shapes.js';

/** One exported type. */
export interface Declaration {
  readonly name: string;
  readonly shape: string;
  /** The fields that lead to its first use. */
  readonly path: readonly string[];
  /** Set when an earlier declaration has the same shape. */
  readonly aliasOf: string | undefined;
  /** The name of the type inside each member that has one, by key. */
  readonly children: Map<string, string>;
}

const nameLimit = 60;

function hasStableName(path: readonly string[]): boolean {
  return path.length === 1 || (path.length === 2 && (path[0] === 'spec' || path[0] === 'status'));
}

/** A name that depends on its path alone, and that no other stable path can have, so that no new field can change it. */
function stableName(kind: string, path: readonly string[]): string {
  const name = kind + path.map(pascalCase).join('');
  if (path.length === 1 && (path[0] === 'spec' || path[0] === 'status')) return name;
  const plain =
    /^[a-z][A-Za-z0-9]*$/.test(path.at(-1)!) && (path.length === 2 || !/^(spec|status)[A-Z]/.test(path[0]!));
  return plain && name.length <= nameLimit
    ? name
    : `${name.slice(0, nameLimit - 7)}_${digest(JSON.stringify(path), 6)}`;
}

function candidates(kind: string, path: readonly string[]): string[] {
  const names = path
    .map(
      (_, i) =>
        kind +
        path
          .slice(-i - 1)
          .map(pascalCase)
          .join(''),
    )
    .filter((name) => name.length <= nameLimit && name !== kind);
  return [...names, (kind + pascalCase(path.at(-1)!)).slice(0, nameLimit - 4)];
}

/** Names the shapes of a kind, shallowest first. Deeper ones that repeat a shape share its name. */
export function declare(shapes: Shapes, root: string, kind: string): Declaration[] {
  const stable = shapes.get(root).members.flatMap(({ key, shape }) => {
    const inner = shape && hasStableName([key, '']) ? shapes.get(shape).members.map((x) => [key, x.key]) : [];
    return [[key], ...inner].map((path) => stableName(kind, path));
  });
  const names = new Names([kind, `${kind}Spec`, `${kind}Status`, ...stable]);
  const declarations: Declaration[] = [{ name: kind, shape: root, path: [], aliasOf: undefined, children: new Map() }];
  const firstNames = new Map<string, string>();
  for (const { shape: id, path: parent, aliasOf, children } of declarations) {
    for (const { key, shape } of aliasOf ? [] : shapes.get(id).members) {
      if (!shape) continue;
      const path = [...parent, key];
      const first = firstNames.get(shape);
      const name = hasStableName(path) ? stableName(kind, path) : (first ?? names.take(...candidates(kind, path)));
      children.set(key, name);
      if (first === undefined) firstNames.set(shape, name);
      // A spec and a status of one shape are both written out, since the types under each have stable names.
      if (name !== first)
        declarations.push({ name, shape, path, aliasOf: path.length > 1 ? first : undefined, children: new Map() });
    }
  }
  return declarations;
}
