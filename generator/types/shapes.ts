import { digest } from '../../runtime/kube/json.js';
import type { Schema } from '../input/crd.js';

/** A schema with only what decides a type. Each object with named fields is replaced by a `$ref` to its shape. */
export interface TypeSchema {
  type?: string | string[];
  enum?: unknown[];
  nullable?: boolean;
  items?: TypeSchema;
  additionalProperties?: TypeSchema | true;
  $ref?: string;
}

/** One field of a shape. */
export interface Member {
  readonly key: string;
  readonly required: boolean;
  readonly defaulted: boolean;
  /** The schema to document it from, without what lies below it. */
  readonly facts: Schema;
  readonly type: TypeSchema;
  /** The shape inside `type`, under any lists and maps. */
  readonly shape: string | undefined;
}

/** An object with named fields. */
export interface Shape {
  readonly members: readonly Member[];
  /** Whether it may have other fields too. */
  readonly open: boolean;
}

/** The `$ref` of `ObjectMeta`. Any other is a shape's id. */
export const objectMeta = 'ObjectMeta';

function refInside({ $ref, items, additionalProperties }: TypeSchema): string | undefined {
  const inner = items ?? (typeof additionalProperties === 'object' ? additionalProperties : undefined);
  return inner ? refInside(inner) : $ref === objectMeta ? undefined : $ref;
}

/** The distinct object shapes of one schema, by structural hash. */
export class Shapes {
  readonly #byId = new Map<string, Shape>();

  get(id: string): Shape {
    return this.#byId.get(id)!;
  }

  /** Takes a whole resource's schema, and returns the id of its shape. */
  addRoot(schema: Schema, apiVersion: string, kind: string): string {
    return this.#shape(
      schema,
      [
        { type: 'string', enum: [apiVersion] },
        { type: 'string', enum: [kind] },
      ],
      true,
    );
  }

  /** `oneOf`, `anyOf`, `allOf` and `not` are left out: in a structural schema they can only validate. */
  #typeSchema(schema: Schema): TypeSchema {
    const { type, items, additionalProperties, properties, nullable } = schema;
    const values = schema.enum?.filter((x) => typeof x !== 'object');
    const base = nullable ? { nullable } : {};
    const alternatives = (schema.anyOf ?? schema.oneOf ?? []).map((x) => x.type);
    if (values?.length && type !== 'object' && type !== 'array') return { ...base, enum: [...new Set(values)] };
    if (
      schema['x-kubernetes-int-or-string'] ||
      (!type && alternatives.includes('integer') && alternatives.includes('string'))
    ) {
      return { ...base, type: ['number', 'string'] };
    }
    if (schema['x-kubernetes-embedded-resource'])
      return { ...base, $ref: this.#shape(schema, [{ type: 'string' }, { type: 'string' }], false) };
    if (type === 'array') return { ...base, type, items: items ? this.#typeSchema(items) : {} };
    if (type !== 'object' && (type || !properties)) return type ? { ...base, type } : {};
    if (Object.keys(properties ?? {}).length > 0) return { ...base, $ref: this.#shape(schema, undefined, false) };
    if (typeof additionalProperties === 'object')
      return { ...base, type: 'object', additionalProperties: this.#typeSchema(additionalProperties) };
    const open = schema['x-kubernetes-preserve-unknown-fields'] || additionalProperties;
    return { ...base, type: 'object', ...(open && { additionalProperties: true }) };
  }

  #shape(schema: Schema, identity: [apiVersion: TypeSchema, kind: TypeSchema] | undefined, root: boolean): string {
    const fixed = (key: string, type: TypeSchema, required: boolean): Member => ({
      key,
      type,
      required,
      defaulted: false,
      facts: {},
      shape: undefined,
    });
    const members = identity
      ? [
          fixed('apiVersion', identity[0], true),
          fixed('kind', identity[1], true),
          fixed('metadata', { $ref: objectMeta }, root),
        ]
      : [];
    const reserved = members.map(({ key }) => key);
    const required = new Set(schema.required);
    for (const [key, child] of Object.entries(schema.properties ?? {})) {
      if (reserved.includes(key)) continue;
      const type = this.#typeSchema(child);
      const defaulted = child.default !== undefined;
      members.push({
        key,
        type,
        required: required.has(key) && !defaulted,
        defaulted,
        facts: { ...child, properties: undefined, items: undefined, additionalProperties: undefined },
        shape: refInside(type),
      });
    }
    const shape = { members, open: !!(schema['x-kubernetes-preserve-unknown-fields'] || schema.additionalProperties) };
    const id = `s${digest(JSON.stringify(shape), 16)}`;
    if (!this.#byId.has(id)) this.#byId.set(id, shape);
    return id;
  }
}
