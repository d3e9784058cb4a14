// These tests restart the API server, or install and remove CRDs, so they have a cluster to themselves.
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Operator } from 'crdsmith';
import { ConfigMap, CustomResourceDefinition, Namespace, ServiceAccount } from 'crdsmith/kinds';
import { eventually, startCluster, type TestCluster } from 'crdsmith/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadKubeConfig } from '../../runtime/client/kubeconfig.js';
import { writeKubeconfig } from '../../testkit/cluster/kubeconfig-file.js';
import { requestToken } from '../../testkit/cluster/service-account.js';
import { forward, listen } from '../setup/loopback.js';
import { scratchFolder } from '../setup/scratch-folder.js';
import { adminCertificate } from './setup/certificate.js';
import { define, type DependentSketch, type Sketch } from './setup/define.js';
import { clientFor } from './setup/kubeconfigs.js';
import { Scene } from './setup/scene.js';
import { crdOf, Ghost, Widget } from './setup/test-crds.js';

const folder = scratchFolder(afterAll);
const certificate = adminCertificate();
const echo: Sketch = { reconcile: ({ spec }) => ({ status: { value: spec.value } }) };
let cluster: TestCluster;

function address(): Record<string, unknown> {
  const { server, caFile } = loadKubeConfig(cluster).getCurrentCluster()!;
  return { server, 'certificate-authority': caFile };
}

beforeAll(async () => {
  writeFileSync(join(folder, 'ca.crt'), certificate.cert);
  cluster = await startCluster({ crds: crdOf(Widget), apiServerFlags: [`--client-ca-file=${folder}/ca.crt`] });
});
afterAll(() => cluster.stop());

test('changes made while the watch was cut are delivered after the API server restarts', async () => {
  const t = await Scene.on(cluster);
  await t.widget('w', { value: 'a' });
  const operator = await t.start({
    dependents: { map: { kind: 'ConfigMap', desired: () => ({}) } },
    reconcile: async ({ spec }, { workflow }) => (await workflow(), { status: { value: spec.value } }),
  });
  await operator.settled();
  const heal = t.proxy.refuse(503);
  t.proxy.cut();
  await t.edit({ value: 'b' });
  await t.delete(ConfigMap, 'w-map');
  await cluster.restartApiServer(heal);
  await operator.settled({ timeout: 60_000 });
  expect((await t.status())?.value).toBe('b');
  expect(await t.names(ConfigMap)).toEqual(['w-map']);
});

test('a server that has gone back in time, as after a restore, is listed again', async ({ onTestFinished }) => {
  const restored = await startCluster({ crds: crdOf(Widget) });
  onTestFinished(() => restored.stop());
  const t = await Scene.on(cluster);
  await restored.client.create(Namespace, { metadata: { name: t.namespace } });
  const { metadata } = await restored.client.create(Widget, { metadata: t.key('w'), spec: { value: 'restored' } });
  let latest = await t.widget('w');
  for (let i = 0; Number(latest.metadata.resourceVersion) < Number(metadata.resourceVersion) + 200; i++)
    latest = await t.edit({ value: `${i}` });

  let upstream = { url: t.proxy.url, cluster };
  const gateway = createServer((incoming, response) => {
    incoming.headers.authorization = `Bearer ${loadKubeConfig(upstream.cluster).getCurrentUser()!.token}`;
    forward(incoming, response, upstream.url + incoming.url);
  });
  const port = await listen(gateway, onTestFinished);
  const kubeconfig = join(folder, 'gateway');
  writeKubeconfig(kubeconfig, { cluster: { server: `http://127.0.0.1:${port}` }, user: {} });
  const operator = new Operator(define('restoring', { Main: echo }), {
    kubeconfig,
    namespaces: [t.namespace],
    logLevel: 'silent',
  });
  onTestFinished(() => operator.stop());
  await operator.start();
  await eventually(async () => expect((await t.status())?.value).toBe(latest.spec.value));

  // The first request for its version fails, as one to a server that has just started may.
  const proxy = await restored.startProxy();
  proxy.refuse(500, (asked) => asked === proxy.requests.find(({ watch }) => !watch));
  upstream = { url: proxy.url, cluster: restored };
  gateway.closeAllConnections();
  await eventually(async () => expect((await restored.client.get(Widget, metadata))?.status?.value).toBe('restored'));
});

test('an optional dependent comes and goes with its CRD, and a required one is waited for', async () => {
  const [t, strict] = [await Scene.on(cluster), await Scene.on(cluster)];
  await t.widget();
  const ghost: DependentSketch = { kind: 'Ghost', desired: () => ({}), ready: () => true };
  await t.start({
    dependents: { ghost: { ...ghost, optional: true } },
    reconcile: async (_, { workflow }) => ({ status: { ghost: (await workflow()).ghost!.state } }),
  });
  const waiting = (await strict.prepare({ dependents: { ghost } })).start();
  const becomes = (state: string) => eventually(async () => expect((await t.status())?.ghost).toBe(state));
  await becomes('inactive');
  expect(await t.ready()).toMatchObject({ status: 'True', message: 'ghost: the CRD of Ghost is not installed' });
  await cluster.installCrds(crdOf(Ghost));
  await becomes('ready');
  await waiting;
  await cluster.client.delete(CustomResourceDefinition, { name: 'ghosts.test.example.com' });
  await becomes('inactive');
});

test('requests recover when the token file is swapped and the old account is deleted', async ({ onTestFinished }) => {
  const t = await Scene.on(cluster);
  const tokenFile = join(folder, 'token');
  const become = async (name: string) => {
    await t.create(ServiceAccount, name);
    writeFileSync(tokenFile, `${await requestToken(cluster.transport, t.namespace, name)}\n`);
  };
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' };
  await cluster.apply(
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      metadata: { name: 'all' },
      roleRef,
      subjects: [{ kind: 'Group', name: `system:serviceaccounts:${t.namespace}` }],
    },
    t.namespace,
  );
  await become('old');
  const kubeconfig = join(folder, 'kubeconfig');
  writeKubeconfig(kubeconfig, { cluster: address(), user: { tokenFile: 'token' }, namespace: t.namespace });
  const stale = clientFor(
    { cluster: address(), user: { token: await requestToken(cluster.transport, t.namespace, 'old') } },
    onTestFinished,
  );
  const operator = new Operator(define('rotating', { Main: echo }), {
    kubeconfig,
    namespaces: 'own',
    logLevel: 'silent',
  });
  onTestFinished(() => operator.stop());
  await operator.start();
  await become('new');
  await t.delete(ServiceAccount, 'old');
  await eventually(() => expect(stale.list(Widget, t)).rejects.toMatchObject({ code: 401 }));
  await t.widget('w', { value: 'a' });
  await eventually(async () => expect((await t.status())?.value).toBe('a'));
});

test('a client certificate works, and is read again when it has been replaced', async ({ onTestFinished }) => {
  const user = { 'client-certificate': join(folder, 'client.crt'), 'client-key': join(folder, 'client.key') };
  const install = ({ cert, key }: typeof certificate) => (
    writeFileSync(user['client-certificate'], cert),
    writeFileSync(user['client-key'], key)
  );
  install(adminCertificate());
  const client = clientFor({ cluster: address(), user }, onTestFinished);
  await expect(client.list(Widget)).rejects.toMatchObject({ code: 401 });
  install(certificate);
  await expect(client.list(Widget)).resolves.toBeInstanceOf(Array);
});
