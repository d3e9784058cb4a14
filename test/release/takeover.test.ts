// project/ is frozen: version 1's generator wrote it, and objects.json is what its operator left in a cluster.
import { cpSync, readFileSync } from 'node:fs';
import { ConfigMap, Secret } from 'crdsmith/kinds';
import { eventually, startCluster, type TestCluster } from 'crdsmith/testing';
import { expect, test, type TestContext } from 'vitest';
import { project } from '../generator/setup/inputs.js';
import { definition } from './project/generated/controllers.gen.js';
import { Ledger } from './project/generated/controllers/ledger/model.gen.js';

const frozen = 'test/release/project';

test('the frozen project compiles, as it is and regenerated', async () => {
  const made = project();
  cpSync(frozen, made.root, { recursive: true });
  expect(made.compile()).toEqual([]);
  expect(await made.generate()).not.toMatch(/Edit next|No longer used|no longer fit/);
  expect(made.compile()).toEqual([]);
});

/** A cluster with the objects that version 1 left. */
async function versionOneCluster(onTestFinished: TestContext['onTestFinished']): Promise<TestCluster> {
  const cluster = await startCluster({ crds: `${frozen}/crds` });
  onTestFinished(() => cluster.stop());
  // Only etcd takes objects with their uids and managedFields as they were. Owners come first, or children would be collected.
  for (const [key, object] of Object.entries(JSON.parse(readFileSync(`${frozen}/objects.json`, 'utf8')))) {
    const body = JSON.stringify({ key: btoa(key), value: btoa(JSON.stringify(object)) });
    expect((await fetch(`${cluster.controlPlane!.etcdUrl}/v3/kv/put`, { method: 'POST', body })).status).toBe(200);
  }
  return cluster;
}

test('its operator takes over what version 1 left without a write, and can clean it up', async ({ onTestFinished }) => {
  const cluster = await versionOneCluster(onTestFinished);
  const accounts = new Map([['account-1', 'gold']]);
  const proxy = await cluster.startProxy();
  const operator = await cluster.startOperator(definition, { proxy, services: { accounts } });
  await operator.settled();
  expect([operator.reconciles > 0, operator.failures, proxy.writes]).toEqual([true, [], []]);

  await cluster.client.delete(Ledger, { name: 'books' });
  await eventually(async () => expect(await cluster.client.list(Ledger)).toEqual([]));
  const managed = { labelSelector: 'crdsmith/dependent in (pages,mirror,key)' };
  expect([
    accounts.size,
    await cluster.client.list(ConfigMap, managed),
    await cluster.client.list(Secret, managed),
  ]).toEqual([0, [], []]);
  expect((await cluster.client.get(ConfigMap, { name: 'books-archive' }))?.metadata.labels).toBeUndefined();
});

test('a backup of what version 1 left is restored in either order, beside a running operator', async ({
  onTestFinished,
}) => {
  const cluster = await versionOneCluster(onTestFinished);
  const namespaces = (await cluster.client.list(ConfigMap, { labelSelector: 'crdsmith/operator' })).map(
    (x) => x.metadata.namespace!,
  );
  const backup = await cluster.backup('default', ...new Set(namespaces.filter((name) => name !== 'default')));
  const contents = async () => {
    const objects = [
      ...(await cluster.client.list(Secret)),
      ...(await cluster.client.list(ConfigMap, { labelSelector: 'crdsmith/operator' })),
    ];
    return objects.map(({ metadata, data }) => [metadata.name, { ...data, 'records.json': undefined }]);
  };
  const had = await contents();
  const accounts = new Map([['account-1', 'gold']]);
  const operator = await cluster.createOperator(definition, { services: { accounts }, restoreWait: 120_000 });
  for (const order of ['ownersFirst', 'ownersLast'] as const) {
    await operator.stop().then(() => cluster.wipe(backup));
    await operator.start();
    expect(await cluster.restore(backup, { order, between: () => operator.settled() })).toEqual([]);
    await eventually(async () => {
      const { status } = (await cluster.client.get(Ledger, { name: 'books' }))!;
      expect(status?.conditions).toMatchObject([{ type: 'Ready', status: 'True' }]);
    });
    await operator.settled();
    expect(await contents()).toEqual(had);
    expect([...accounts]).toEqual([['account-1', 'gold']]);
  }
  await cluster.client.delete(Ledger, { name: 'books' });
  await eventually(() => expect(accounts.size).toBe(0));
});
