import { propertyOf, type Schema } from '../input/crd.js';
import { didYouMean, UserError } from '../input/problems.js';
import { propertyName } from '../text/source-text.js';
import type { ResolvedKind } from './project.js';
import { holdsName } from './reference-hints.js';

/** A mapper that has been worked out from a field. */
export interface FieldMapper {
  /** The arrow function. */
  readonly body: string;
  /** Whether it can name several objects. */
  readonly many: boolean;
  /** Whether it can name another namespace. */
  readonly crossesNamespaces: boolean;
}

interface Step {
  readonly key: string;
  readonly optional: boolean;
  readonly list: boolean;
}

function access(base: string, baseOptional: boolean, steps: readonly Step[]): { text: string; optional: boolean } {
  let text = base;
  let previous = baseOptional;
  for (const { key, optional } of steps) {
    const name = propertyName(key);
    text += name === key ? `${previous ? '?.' : '.'}${key}` : `${previous ? '?.' : ''}[${name}]`;
    previous = optional;
  }
  return { text, optional: baseOptional || steps.some(({ optional }) => optional) };
}

function stepInto(schema: Schema, key: string, child: Schema): Step {
  const present = schema.required?.includes(key) || child.default !== undefined;
  return { key, optional: !present || !!child.nullable, list: child.type === 'array' };
}

/** An expression for the keys that the steps lead to, from the variable `base`. */
function expression(base: string, optional: boolean, steps: readonly Step[], leaf: Schema): string {
  const split = steps.findIndex(({ list }) => list) + 1;
  if (split > 0) {
    const list = access(base, optional, steps.slice(0, split));
    const inner = expression('item', true, steps.slice(split), leaf).replace(/undefined$/, '[]');
    return `${list.optional ? `(${list.text} ?? [])` : list.text}.flatMap((item) => ${inner})`;
  }
  const part = (key: string): Step[] => [...steps, stepInto(leaf, key, propertyOf(leaf, key)!)];
  const name = access(base, optional, leaf.type === 'string' ? steps : part('name'));
  const scoped = propertyOf(leaf, 'namespace')?.type === 'string';
  const namespace = scoped
    ? `, namespace: ${access(base, optional, part('namespace')).text.replaceAll('?.', '.')}${propertyOf(leaf, 'namespace')!.nullable ? ' ?? undefined' : ''}`
    : '';
  const key = `{ name: ${name.text.replaceAll('?.[', '[').replaceAll('?.', '.')}${namespace.replaceAll('.[', '[')} }`;
  return name.optional ? `${name.text} ? ${key} : undefined` : `(${key})`;
}

/** Checks a path such as `spec.clusterName` against a kind's schema, and writes the mapper that reads it. */
export function mapperFor(path: string, kind: ResolvedKind, parameter: string): FieldMapper {
  let schema = kind.version?.schema;
  if (!schema)
    throw new UserError(
      `--field needs a CRD's schema, and ${kind.kind} is built in. Leave it out, and write the mapper by hand.`,
    );
  const steps: Step[] = [];
  for (const key of path.replace(/^\.|\[\*?\]/g, '').split('.')) {
    const child = propertyOf(schema, key);
    if (!child) {
      const keys = Object.keys(schema.properties ?? {});
      const at = steps.map((step) => `${step.key}.`).join('');
      throw new UserError(
        `${kind.kind} has no field ${at}${key}.${didYouMean(key, keys, keys.length > 0 ? ` The fields there are: ${keys.join(', ')}.` : '')}`,
      );
    }
    steps.push(stepInto(schema, key, child));
    schema = child.items ?? child;
  }
  if (schema.type === 'array' || !holdsName(schema))
    throw new UserError(`${path} of ${kind.kind} is not a name. Choose a string, or an object with a name.`);
  return {
    body: `(${parameter}) => ${expression(parameter, false, steps, schema)}`,
    many: steps.some(({ list }) => list),
    crossesNamespaces: propertyOf(schema, 'namespace')?.type === 'string',
  };
}
