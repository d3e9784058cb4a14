// The one place that reaches past openapi-typescript's documented API. Its main module exports the same function, but
// also loads a whole OpenAPI linter, which adds about 0.3 s of CPU and 25 MB to every command that generates.
// package.json admits only patch releases, and test/unit/library-internals.test.ts fails if one changes these parts.
import { createRequire } from 'node:module';
import type * as OpenApi from 'openapi-typescript';
import type ts from 'typescript';

// Loaded as CommonJS, since an `import` would first scan the whole compiler for its exports.
const require = createRequire(import.meta.url);
const { default: transformSchemaObject } = require('openapi-typescript/dist/transform/schema-object.cjs') as {
  default: typeof OpenApi.transformSchemaObject;
};

/** The copy of TypeScript that makes the nodes. Another version would number their kinds differently. */
export const compiler = createRequire(require.resolve('openapi-typescript'))('typescript') as typeof ts;

/** Of the library's options and state, the parts that it reads for the schemas that we give it. */
const context = {
  defaultNonNullable: false,
  discriminators: { objects: {}, refsHandled: [] },
  injectFooter: [],
  resolve: () => undefined,
} as unknown as OpenApi.GlobalContext;

/** The TypeScript type of an OpenAPI schema. */
export function typeNodeOf(schema: object): ts.TypeNode {
  return transformSchemaObject(schema as OpenApi.SchemaObject, { path: '#/type', ctx: context });
}
