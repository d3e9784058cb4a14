// What only `*.gen.ts` files use.
export type { Defaulted } from './api/object.js';
export type { State } from './model/context.js';
export { defineController } from './model/definition.js';
export type { ManyReferenceMapper, ReferenceMapper, ReferrerMapper } from './model/mappers.js';
export type { External, Many, One } from './model/model.js';
export type { Topology } from './model/topology.js';
