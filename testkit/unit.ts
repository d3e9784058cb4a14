import type { Context, DependentContext, ReconcilerContext } from '../runtime/authoring/context.js';
import type { AnyModel } from '../runtime/authoring/definition.js';
import type { MetadataOnly, Model } from '../runtime/authoring/model.js';
import { deepFreeze, field } from '../runtime/kube/json.js';
import type { Kind } from '../runtime/kube/kind.js';
import type { Live, LiveMeta, Stored } from '../runtime/kube/object.js';
import { namingFor } from '../runtime/reconcile/naming.js';
import { createLogger } from '../runtime/telemetry/log.js';

/** An object as the server would return it, less what `liveObject` fills in. Defaulted fields have to be given. */
export type LiveInput<T> = {
  readonly [K in keyof Stored<T> as Exclude<K, 'apiVersion' | 'kind' | 'metadata'>]: Stored<T>[K];
} & {
  readonly metadata?: Partial<LiveMeta>;
};

/** Builds an object as read, to pass to `desired()` or a mapper in a test without a cluster. */
export function liveObject<T>(kind: Kind<T>, object: NoInfer<LiveInput<T>>): Live<T> {
  const namespace = kind.namespaced ? 'default' : undefined;
  const metadata = {
    name: 'sample',
    namespace,
    uid: '00000000-0000-4000-8000-000000000000',
    resourceVersion: '2',
    generation: 1,
    ...object.metadata,
  };
  return deepFreeze({
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    ...structuredClone(object),
    metadata,
  }) as unknown as Live<T>;
}

/**
 * Builds a context for a test without a cluster. `parts` replaces any member, and `relations` is what `get` returns.
 * State is kept in memory. Nothing is lost. Using `client`, `kubeConfig` or `workflow` without giving it is an error.
 */
export function testContext<C extends Pick<Context<Model>, 'signal'>>(
  primary: MetadataOnly,
  parts: NoInfer<Partial<C>> & { readonly relations?: Readonly<Record<string, unknown>> } = {},
): C {
  let document: unknown;
  const lacking = (name: string): never => {
    throw new Error(`This test context has no ${name}. Pass one to testContext.`);
  };
  const absent = <T extends object>(name: string): T => new Proxy({} as T, { get: () => lacking(name) });
  const context: ReconcilerContext<AnyModel> & DependentContext<AnyModel, string> = {
    ...namingFor(primary.kind, primary.metadata.name),
    get: (relation: string) => field(parts.relations, relation),
    lookup: () => [],
    current: () => Promise.resolve(undefined),
    state: { get: () => Promise.resolve(document), set: (value: unknown) => Promise.resolve(void (document = value)) },
    lost: () => Promise.resolve(false),
    client: absent('client'),
    kubeConfig: absent('kubeConfig'),
    workflow: () => lacking('workflow'),
    log: createLogger('silent'),
    event: () => undefined,
    signal: new AbortController().signal,
    services: {},
    values: {},
    attempt: 0,
    dryRun: false,
  };
  return { ...context, ...parts } as unknown as C;
}
