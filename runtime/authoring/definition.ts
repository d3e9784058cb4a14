import type { KubeConfig } from '@kubernetes/client-node';
import type { Namespaces } from '../cluster/namespaces.js';
import type { AnyObject } from '../kube/object.js';
import type { Logger } from '../telemetry/log.js';
import type { Topology } from '../topology/topology.js';
import type { DependentContext } from './context.js';
import type { BulkDependent, Dependent, DesiredResult, ExternalDependent } from './dependent.js';
import type { Awaitable, DependentName, Model, Primary } from './model.js';
import type { Reconciler } from './reconciler.js';
import type { SourceContext } from './source.js';

/** What `createServices` is given. */
export interface ServicesContext {
  readonly log: Logger;
  readonly kubeConfig: KubeConfig;
  /** True under `plan`. */
  readonly dryRun: boolean;
  /** Registers something to close when the operator stops, after the last reconcile has ended. */
  onStop(close: () => unknown): void;
}

type BaseClass<M extends Model, N extends DependentName<M>> = M['dependents'][N]['external'] extends true
  ? ExternalDependent<M, N>
  : M['dependents'][N]['many'] extends true
    ? BulkDependent<M, N>
    : Dependent<M, N>;

/** Method parameters are bivariant. As a property, `desired` cannot ask for an input that it is not given. */
interface StrictDesired<M extends Model, N extends DependentName<M>> {
  desired: (
    primary: Primary<M>,
    inputs: M['dependents'][N]['inputs'],
    context: DependentContext<M, N>,
  ) => DesiredResult<M, N>;
}

/** The author's code for one controller. */
export interface Parts<M extends Model> {
  readonly reconciler: new () => Reconciler<M>;
  readonly dependents?: { readonly [N in DependentName<M>]: new () => BaseClass<M, N> & StrictDesired<M, N> };
  readonly mappers?: M['mappers'];
  readonly sources?: Readonly<Record<M['sources'], new () => { run(context: SourceContext<M>): Promise<void> }>>;
}

/** The model under which the runtime handles every controller. */
export interface AnyModel {
  primary: { apiVersion: string; kind: string; metadata: object; status?: Record<string, unknown> };
  services: unknown;
  values: object;
  state: unknown;
  relations: Record<string, unknown>;
  watched: Record<string, AnyObject>;
  dependents: Record<
    string,
    { actual: unknown; desired: unknown; value: unknown; inputs: object; many: boolean; external: boolean }
  >;
  mappers: Record<string, (object: AnyObject) => unknown>;
  sources: string;
}

/** One controller: its shape and its code. */
export interface ControllerDefinition {
  readonly topology: Topology;
  readonly parts: Parts<AnyModel>;
}

/** A whole operator, as `controllers.gen.ts` exports it. */
export interface OperatorDefinition<Services = unknown> {
  readonly name: string;
  readonly formerly?: readonly string[];
  readonly namespaces?: Namespaces;
  readonly createServices?: (context: ServicesContext) => Awaitable<Services>;
  readonly controllers: readonly ControllerDefinition[];
}

/** Checks the author's code against the model, and pairs it with the topology. */
export function defineController<M extends Model>(topology: Topology, parts: Parts<M>): ControllerDefinition {
  return { topology, parts: parts as unknown as Parts<AnyModel> };
}
