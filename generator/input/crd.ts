import type { Fields } from '../../runtime/kube/json.js';

/** A CRD's OpenAPI schema. */
export interface Schema {
  type?: string;
  format?: string;
  description?: string;
  nullable?: boolean;
  default?: unknown;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  oneOf?: Schema[];
  anyOf?: Schema[];
  allOf?: Schema[];
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: boolean;
  exclusiveMaximum?: boolean;
  multipleOf?: number;
  minLength?: number;
  maxLength?: number;
  pattern?: string;
  minItems?: number;
  maxItems?: number;
  minProperties?: number;
  maxProperties?: number;
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-embedded-resource'?: boolean;
  'x-kubernetes-validations'?: { rule?: string; message?: string }[];
}

/** One served version of a CRD. */
export interface CrdVersion {
  readonly name: string;
  readonly storage: boolean;
  /** The warning, if the version is deprecated. */
  readonly deprecation: string | undefined;
  readonly statusSubresource: boolean;
  readonly schema: Schema;
}

/** A CRD that has been checked. Its names are safe in paths and code. */
export interface Crd {
  /** Where it was read, relative to the project. */
  readonly file: string;
  readonly line: number | undefined;
  /** Whether it belongs to another operator. */
  readonly external: boolean;
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  readonly shortNames: readonly string[] | undefined;
  readonly namespaced: boolean;
  readonly versions: readonly CrdVersion[];
  /** The object to deploy, without what a server added to it. */
  readonly manifest: Fields;
}

/** The version to use when none is asked for: the stored one, if it is served. */
export function defaultVersion({ versions }: Crd): CrdVersion {
  return versions.find(({ storage }) => storage) ?? versions[0]!;
}

/** The schema of one property, if there is one. */
export function propertyOf(schema: Schema | undefined, key: string): Schema | undefined {
  return schema?.properties && Object.hasOwn(schema.properties, key) ? schema.properties[key] : undefined;
}

/** The schema of a list's items or of a map's values. */
export function elementOf({ items, additionalProperties }: Schema): Schema | undefined {
  return items ?? (typeof additionalProperties === 'object' ? additionalProperties : undefined);
}
