import type { ObjectMeta } from '../kube/object.js';

/** The fields that client-node's models spell differently from the API. @hidden */
interface WireNames {
  _continue: 'continue';
  _default: 'default';
  _enum: 'enum';
  _from: 'from';
  _int: 'int';
}

/** Only a JSON schema has these, beside `_enum`. */
type SchemaName<K> = K extends 'ref' | 'schema' ? `$${K}` : K extends `x_${infer Rest}` ? `x-${Dashed<Rest>}` : K;

type Dashed<S> = S extends `${infer Head}_${infer Tail}` ? `${Head}-${Dashed<Tail>}` : S & string;

type WireName<T, K> = K extends keyof WireNames ? WireNames[K] : '_enum' extends keyof T ? SchemaName<K> : K;

type WireFields<T> = { [K in keyof T]: Wire<T[K]> };

/**
 * A client-node model as it is on the wire. Keys are remapped only where they must be, since that loses hover docs.
 *
 * @hidden
 */
export type Wire<T> = 0 extends 1 & T
  ? unknown
  : T extends Date
    ? string
    : T extends readonly (infer Item)[]
      ? Wire<Item>[]
      : T extends object
        ? [Extract<keyof T, keyof WireNames>] extends [never]
          ? WireFields<T>
          : { [K in keyof T as WireName<T, K>]: Wire<T[K]> }
        : T;

/** A whole object of a built-in kind. @hidden */
export type Builtin<Model, ApiVersion extends string, Name extends string> = {
  apiVersion: ApiVersion;
  kind: Name;
  metadata: ObjectMeta;
} & Wire<Omit<Model, 'apiVersion' | 'kind' | 'metadata'>>;
