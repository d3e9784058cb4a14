import {
  Reconciler,
  type Live,
  type OperatorDefinition,
  type ReconcilerContext,
  type ReconcilerOptions,
} from 'crdsmith';
import { checkCrd } from '../../../generator/input/check-crd.js';
import { readConfig } from '../../../generator/input/read-config.js';
import { resolveProject } from '../../../generator/project/resolve.js';
import type { DependentContext } from '../../../runtime/authoring/context.js';
import type { AnyModel, ControllerDefinition } from '../../../runtime/authoring/definition.js';
import { readManifests } from '../../../testkit/cluster/manifests.js';
import { crdOf, Ghost, installedCrds, type Thing } from './test-crds.js';

export type Primary = Live<Thing>;
export type Ctx = ReconcilerContext<AnyModel>;
type Entry = Record<string, unknown>;

interface DependentSketch extends Entry {
  desired?: (primary: Primary, inputs: Record<string, Primary>, context: DependentContext<AnyModel, string>) => unknown;
}

/** A controller's entry in `operator.yaml`, with its code beside its keys. The kind defaults to Widget. */
export interface Sketch extends Entry {
  reconcile?: (primary: Primary, context: Ctx) => unknown;
  onCleanup?: (primary: Primary, context: Ctx) => unknown;
  onError?: (error: Error, primary: Primary, context: Ctx) => unknown;
  options?: ReconcilerOptions<AnyModel>;
  dependents?: Record<string, DependentSketch>;
  references?: Record<string, Entry & { map: (primary: Primary) => unknown }>;
  referrers?: Record<string, Entry & { map: (object: Primary) => unknown }>;
  listeners?: ControllerDefinition['parts']['sources'];
}

const crds = [...installedCrds, crdOf(Ghost), ...readManifests('crds')].map((crd) =>
  checkCrd(crd, 'test', true, () => undefined),
);

function classOf(members: object, base: abstract new () => object = Object): never {
  return class extends base {
    constructor() {
      super();
      Object.assign(this, members);
    }
  } as never;
}

function partsOf({
  reconcile,
  onCleanup,
  onError,
  options = {},
  dependents = {},
  references,
  referrers,
  listeners,
}: Sketch): ControllerDefinition['parts'] {
  const byDefault = async (_: Primary, context: Ctx): Promise<void> => void (await context.workflow());
  return {
    reconciler: classOf({ reconcile: reconcile ?? byDefault, cleanup: onCleanup, onError, options }, Reconciler),
    dependents: Object.fromEntries(
      Object.entries(dependents).map(([name, code]) => [name, classOf({ pollInterval: 60_000, ...code })]),
    ),
    mappers: Object.fromEntries(
      Object.entries({ ...references, ...referrers }).map(([name, { map }]) => [name, map as never]),
    ),
    sources: listeners,
  };
}

/** Builds an operator from sketches by name. Their keys go through the generator's own reading of `operator.yaml`. */
export function define(name: string, sketches: Record<string, Sketch>, top: Entry = {}): OperatorDefinition {
  const entries = Object.entries(sketches).map(([key, sketch]) => [
    key,
    { kind: 'Widget', reportStatus: sketch.kind === 'ConfigMap' ? undefined : true, ...sketch },
  ]);
  const code = ['options', 'listeners', 'pollInterval'];
  const text = JSON.stringify({ name, ...top, controllers: Object.fromEntries(entries) }, (key, x: unknown) =>
    code.includes(key) ? undefined : x,
  );
  const { formerly, controllers } = resolveProject(crds, readConfig(text), { defaultName: name, previous: new Map() });
  return {
    name,
    formerly,
    controllers: controllers.map(({ topology }) => ({ topology, parts: partsOf(sketches[topology.name]!) })),
  };
}
