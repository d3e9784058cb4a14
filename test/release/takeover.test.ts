// project/ is frozen: version 1's generator wrote it, and objects.json is what its operator left in a cluster.
import { cpSync, readFileSync } from 'node:fs';
import { ConfigMap, Secret } from 'crdsmith/kinds';
import { eventually, startCluster } from 'crdsmith/testing';
import { expect, test } from 'vitest';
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

test('its operator takes over what version 1 left without a write, and can clean it up', async ({ onTestFinished }) => {
  const cluster = await startCluster({ crds: `${frozen}/crds` });
  onTestFinished(() => cluster.stop());
  // Only etcd takes objects with their uids and managedFields as they were. Owners come first, or children would be collected.
  for (const [key, object] of Object.entries(JSON.parse(readFileSync(`${frozen}/objects.json`, 'utf8')))) {
    const body = JSON.stringify({ key: btoa(key), value: btoa(JSON.stringify(object)) });
    expect((await fetch(`${cluster.controlPlane!.etcdUrl}/v3/kv/put`, { method: 'POST', body })).status).toBe(200);
  }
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
