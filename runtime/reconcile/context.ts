import type { Index, ReconcilerContext } from '../authoring/context.js';
import type { AnyModel } from '../authoring/definition.js';
import type { ApiClient } from '../client/api-client.js';
import { KubernetesNode } from '../dependents/kubernetes/kubernetes-node.js';
import { keyOf, type Live } from '../kube/object.js';
import { namingFor } from './naming.js';
import type { ReconcilePass } from './reconcile-run.js';

function readRelation(pass: ReconcilePass, name: string): unknown {
  const { referrers, nodes, topology } = pass.assembly;
  const reference = pass.references.get(name);
  if (reference) return reference().value;
  const referrer = referrers.get(name);
  if (referrer) return referrer.get(pass.primary);
  const node = nodes.find((each) => each.name === name);
  if (!(node instanceof KubernetesNode)) throw new Error(`${topology.name} has no cached relation named "${name}"`);
  pass.read.add(name);
  return node.valueOf(node.objects.cached(pass.primary));
}

/** The author's client has a field manager of its own, so that its applies never erase a dependent's fields. */
function authorClient(pass: ReconcilePass): ApiClient {
  return pass.client.with({
    fieldManager: `${pass.assembly.tracking.manager}/client`,
    onWrite(write) {
      const { verb, kind, key, object } = write;
      const action = verb === 'create' || verb === 'delete' ? verb : 'update';
      pass.wrote(write);
      pass.plan?.push({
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
export function createContext(pass: ReconcilePass): ReconcilerContext<AnyModel> {
  const { host, topology, indexes, nodes } = pass.assembly;
  const { safeName, selectorLabels } = namingFor(topology.kind.kind, pass.primary.metadata.name);
  return {
    services: host.services,
    kubeConfig: host.kubeConfig,
    signal: pass.signal,
    attempt: pass.attempt,
    dryRun: pass.plan !== undefined,
    get client() {
      return authorClient(pass).typed;
    },
    get log() {
      return pass.log;
    },
    state: topology.state && { get: () => pass.state.get(), set: (document: unknown) => pass.state.set(document) },
    get: (relation) => readRelation(pass, relation),
    lookup<T>(index: Index<T>, term: string) {
      const read = indexes.get(index);
      if (!read) throw new Error(`The index over ${index.kind.kind} is not in the reconciler's options.indexes`);
      return read(term) as unknown as Live<T>[];
    },
    event: (event) => pass.event(event),
    safeName,
    selectorLabels,
    workflow: (values = {}) => pass.runWorkflow(values).then((outcomes) => Object.fromEntries(outcomes)),
    async lost(dependent) {
      const lost = await nodes.find((node) => node.name === dependent)?.findLost(pass);
      if (lost) pass.losses.set(dependent, lost);
      return !!lost?.size;
    },
  };
}
