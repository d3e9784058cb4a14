import type { KubeConfig } from '@kubernetes/client-node';
import type { Client } from '../client/client.js';
import type { Kind } from '../kube/kind.js';
import type { Immutable, Live } from '../kube/object.js';
import type { Logger } from '../telemetry/log.js';
import type { DependentName, Model } from './model.js';
import type { Outcome } from './outcome.js';

/** A small JSON document that belongs to one primary and is kept in the cluster. Changing it triggers nothing. */
export interface State<T> {
  /** The document, or `undefined` if none has been set. */
  get(): Promise<Immutable<T> | undefined>;
  /** Replaces the document. It is durable once this resolves. */
  set(document: Immutable<T>): Promise<void>;
}

/** An index over the cached objects of one kind. Make one with `index`. */
export interface Index<T> {
  readonly kind: Kind<T>;
  terms(object: Live<T>): readonly string[];
}

/** Defines an index. List it in the reconciler's `options.indexes`, and read it with `context.lookup`. */
export function index<T>(kind: Kind<T>, terms: (object: Live<T>) => readonly string[]): Index<T> {
  return { kind, terms };
}

/** A Kubernetes Event about the primary. */
export interface EventInput {
  /** The default is `Normal`. */
  readonly type?: 'Normal' | 'Warning';
  /** One word in UpperCamelCase. */
  readonly reason: string;
  readonly message: string;
}

/** What all of an author's code can use during one reconcile. */
export interface Context<M extends Model> {
  /** Reads a dependent, reference or referrer that `operator.yaml` declares. It makes no request. */
  get<R extends keyof M['relations']>(relation: R): M['relations'][R];
  /** The cached objects that an index files under a term. Their changes trigger nothing by themselves. */
  lookup<T>(index: Index<T>, term: string): readonly Live<T>[];
  /** The primary's durable document. Turn it on with `state` in `operator.yaml`. */
  readonly state: M['state'];
  /** What `services.ts` made. */
  readonly services: M['services'];
  /** For what no relation covers. Declare the rights it needs under `permissions` in `operator.yaml`. */
  readonly client: Client;
  /** For client-node's own classes, such as `Exec` and `Log`. */
  readonly kubeConfig: KubeConfig;
  readonly log: Logger;
  /** Records an Event on the primary, in the background. Repeats are counted, and floods are dropped. */
  event(event: EventInput): void;
  /** Aborts on timeout, shutdown, loss of leadership, and when the primary is gone. Pass it to all that waits. */
  readonly signal: AbortSignal;
  /** How many reconciles of this primary have failed in a row before this one. */
  readonly attempt: number;
  /** True under `plan`. The runtime and `client` then change nothing; skip every side effect of your own. */
  readonly dryRun: boolean;
  /** `<primary>-<suffix>`, made a legal name for the kind, with a hash where needed. */
  safeName(kind: Kind<unknown>, suffix: string): string;
  /** Labels that select one component's Pods, and no other primary's. They are legal for any primary name. */
  selectorLabels(component: string): Record<string, string>;
}

/** The outcome of each dependent. */
export type Outcomes<M extends Model> = { readonly [N in DependentName<M>]: Outcome<M['dependents'][N]['value']> };

/** What a reconciler is given. */
export interface ReconcilerContext<M extends Model> extends Context<M> {
  /**
   * Brings the dependents in line, and hands them `values` as `context.values`. It does not throw when one fails:
   * the runtime reports the errors, and retries, after `reconcile` returns. Only `reconcile` may call it.
   */
  workflow(
    ...values: object extends M['values'] ? [values?: M['values']] : [values: M['values']]
  ): Promise<Outcomes<M>>;
  /** Whether a dependent with `onLost: report` or `deletePrimary` has been lost. It changes nothing. */
  lost(dependent: DependentName<M>): Promise<boolean>;
}

/** What a dependent is given. */
export interface DependentContext<M extends Model, N extends DependentName<M>> extends Context<M> {
  /** What the reconciler passed to `workflow`. */
  readonly values: M['values'];
  /** What exists of this dependent now. If the cache has nothing, the server is asked. */
  current(): Promise<
    M['dependents'][N]['many'] extends true ? M['dependents'][N]['value'] : M['dependents'][N]['value'] | undefined
  >;
}
