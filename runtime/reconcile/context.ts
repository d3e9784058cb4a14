import type { Index, ReconcilerContext } from '../authoring/context.js';
import type { AnyModel } from '../authoring/definition.js';
import type { ApiClient } from '../client/api-client.js';
import { KubernetesNode } from '../dependents/kubernetes/kubernetes-node.js';
import { keyOf, type Live } from '../kube/object.js';
import { namingFor } from './naming.js';
import type { ReconcileRun } from './reconcile-run.js';

function readRelation(run: ReconcileRun, name: string): unknown {
  const { referrers, nodes, topology } = run.assembly;
  const reference = run.references.get(name);
  if (reference) return reference().value;
  const referrer = referrers.get(name);
  if (referrer) return referrer.get(run.primary);
  const node = nodes.find((each) => each.name === name);
  if (!(node instanceof KubernetesNode)) throw new Error(`${topology.name} has no cached relation named "${name}"`);
  run.read.add(name);
  return node.valueOf(node.objects.cached(run.primary));
}

/** The author's client has a field manager of its own, so that its applies never erase a dependent's fields. */
function authorClient(run: ReconcileRun): ApiClient {
  return run.client.with({
    fieldManager: `${run.assembly.ownership.manager}/client`,
    onWrite(write) {
      const { verb, kind, key, object } = write;
      const action = verb === 'create' || verb === 'delete' ? verb : 'update';
      run.wrote(write);
      run.plan?.push({
        action,
        kind: kind.kind,
        object: keyOf(key),
        fields: [],
        byClient: object && { kind, object },
      });
    },
  });
}

/** The author's view of a reconcile. Its members work when destructured. */
export function createContext(run: ReconcileRun): ReconcilerContext<AnyModel> {
  const { host, topology, indexes, nodes } = run.assembly;
  const { safeName, selectorLabels } = namingFor(topology.kind.kind, run.primary.metadata.name);
  return {
    services: host.services,
    kubeConfig: host.kubeConfig,
    signal: run.signal,
    attempt: run.attempt,
    dryRun: run.plan !== undefined,
    get client() {
      return authorClient(run).typed;
    },
    get log() {
      return run.log;
    },
    state: topology.state && { get: () => run.state.get(), set: (document: unknown) => run.state.set(document) },
    get: (relation) => readRelation(run, relation),
    lookup<T>(index: Index<T>, term: string) {
      const read = indexes.get(index);
      if (!read) throw new Error(`The index over ${index.kind.kind} is not in the reconciler's options.indexes`);
      return read(term) as unknown as Live<T>[];
    },
    event: (event) => run.event(event),
    safeName,
    selectorLabels,
    workflow: (values = {}) => run.runWorkflow(values).then((outcomes) => Object.fromEntries(outcomes)),
    async lost(dependent) {
      const lost = await nodes.find((node) => node.name === dependent)?.findLost(run);
      if (lost) run.losses.set(dependent, lost);
      return !!lost?.size;
    },
  };
}
