// client-node's informers and API classes. With REUSE set, it is changed to keep its connections.
import type { Agent } from 'node:https';
import {
  CoreV1Api,
  CustomObjectsApi,
  KubeConfig,
  makeInformer,
  PatchStrategy,
  setHeaderOptions,
} from '@kubernetes/client-node';
import { configMapOf, namespace, queue, type Item } from './shared.js';

const config = new KubeConfig();
config.loadFromFile(process.env.KUBECONFIG!);
if (process.env.REUSE) {
  const internals = config as unknown as { createAgent: (...args: unknown[]) => Agent };
  const create = internals.createAgent.bind(config);
  let agent: Agent | undefined;
  internals.createAgent = (...args) => (agent ??= Object.assign(create(...args), { keepAlive: true }));
}
const core = config.makeApiClient(CoreV1Api);
const custom = config.makeApiClient(CustomObjectsApi);
const place = { group: 'bench.example.com', version: 'v1', namespace, plural: 'benches' };
const benches = makeInformer<Item>(config, `/apis/bench.example.com/v1/namespaces/${namespace}/benches`, () =>
  custom.listNamespacedCustomObject(place),
);
const maps = makeInformer(config, `/api/v1/namespaces/${namespace}/configmaps`, () =>
  core.listNamespacedConfigMap({ namespace }),
);
const generations = new Map<string, unknown>();

const add = queue(async (name) => {
  const bench = benches.get(name, namespace);
  if (!bench) return;
  const { value } = bench.spec;
  if (maps.get(`${name}-map`, namespace)?.data?.value !== value) {
    const request = { name: `${name}-map`, namespace, body: configMapOf(bench), fieldManager: 'bench', force: true };
    await core.patchNamespacedConfigMap(request, setHeaderOptions('Content-Type', PatchStrategy.ServerSideApply));
  }
  if (bench.status?.value !== value) {
    await custom.patchNamespacedCustomObjectStatus(
      { ...place, name, body: { status: { value } } },
      setHeaderOptions('Content-Type', PatchStrategy.MergePatch),
    );
  }
});
benches.on('change', ({ metadata, spec }) => {
  if (generations.get(metadata.name) !== spec.value) add(metadata.name);
  generations.set(metadata.name, spec.value);
});
await maps.start();
maps.on('update', ({ metadata }) => add(metadata?.ownerReferences?.[0]?.name));
maps.on('delete', ({ metadata }) => add(metadata?.ownerReferences?.[0]?.name));
await benches.start();
