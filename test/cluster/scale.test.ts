// Thousands of objects would slow every other test's lists, so these have a cluster to themselves.
import { ConfigMap, Secret } from 'crdsmith/kinds';
import { eventually, startCluster, type TestCluster } from 'crdsmith/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { forEachConcurrently } from '../../runtime/kube/concurrency.js';
import { freePort } from '../../testkit/cluster/free-ports.js';
import type { Sketch } from './setup/define.js';
import { gate, nothingHappens, Scene } from './setup/scene.js';
import { crdOf, Widget } from './setup/test-crds.js';

let cluster: TestCluster;
beforeAll(async () => void (cluster = await startCluster({ crds: crdOf(Widget) })));
afterAll(() => cluster.stop());

const each = (count: number, task: (i: number) => Promise<unknown>) => forEachConcurrently(Array(count).keys(), task);

test('1,000 children are made and pruned, and the first reconcile after a slow list sees them all', async () => {
  const t = await Scene.on(cluster);
  const seen: number[] = [];
  const sketch: Sketch = {
    dependents: {
      maps: {
        kind: 'ConfigMap',
        many: true,
        desired: ({ spec }) => new Map(Array.from({ length: spec.count! }, (_, i) => [String(i), {}])),
      },
    },
    reconcile: async (_, { get, workflow }) =>
      void (seen.push((get('maps') as Map<string, unknown>).size), await workflow()),
  };
  await t.widget('w', { count: 1000 });
  const operator = await t.start(sketch);
  await operator.settled({ timeout: 120_000 }).then(() => operator.stop());
  expect(t.writesTo('configmaps')).toHaveLength(1000);
  await t.edit({ count: 990 });
  seen.length = 0;
  const lastPage = t.proxy.hold(({ path }) => /configmaps\?.*continue=/.test(path), 'response');
  const starting = operator.start();
  await lastPage.reached.then(nothingHappens).then(lastPage.release);
  await starting.then(() => operator.settled());
  expect(seen[0]).toBe(1000);
  expect(await t.names(ConfigMap)).toHaveLength(990);
  expect(t.writesTo('configmaps')).toHaveLength(1010);
});

test('3,000 unrelated Secrets of 32 KB never reach the operator', async () => {
  const t = await Scene.on(cluster);
  const stringData = { padding: 'x'.repeat(32 * 1024) };
  await each(3000, (i) => t.create(Secret, `s${i}`, { stringData }));
  await t.widget();
  const operator = await t.start({ dependents: { secret: { kind: 'Secret', desired: () => ({}) } } });
  await operator.settled();
  expect(operator.runningOperator!.cluster.caches.all.map(({ size }) => size)).toEqual([1, 1]);
  expect(t.proxy.requests.filter(({ path }) => /secrets\?/.test(path) && !path.includes('labelSelector='))).toEqual([]);
});

test('after 5,000 primaries have come and gone, metric series, timers and maps are where they began', async () => {
  const t = await Scene.on(cluster);
  const address = `127.0.0.1:${await freePort()}`;
  const series = async () =>
    (await (await fetch(`http://${address}/metrics`)).text()).split('\n').filter((x) => !x.includes('rest_client'))
      .length;
  let reconciled = 0;
  const waiting = new Map<string, () => void>();
  const operator = await t.start(
    {
      reportStatus: false,
      references: { peer: { kind: 'Widget', map: ({ metadata }) => ({ name: `${metadata.name}-peer` }) } },
      options: { rateLimit: { max: 10, per: 3_600_000 } },
      reconcile: ({ metadata }) => (reconciled++, waiting.get(metadata.name)!(), { requeueAfter: 3_600_000 }),
    },
    { metricsBindAddress: address, proxy: undefined },
  );
  const churn = async (i: number) => {
    const { opened, open } = gate();
    waiting.set(`w${i}`, open);
    await t.widget(`w${i}`);
    await opened;
    await t.delete(Widget, `w${i}`);
  };
  const timers = () => process.getActiveResourcesInfo().filter((x) => x === 'Timeout').length;
  await churn(-1).then(() => operator.settled());
  const before = { series: await series(), timers: timers() };
  await each(5000, churn);
  await operator.settled();
  const [controller] = operator.runningOperator!.controllers;
  expect(reconciled).toBe(5001);
  expect(controller!.tracked, 'primaries that are still tracked').toBe(0);
  expect(controller!.primaries.size, 'primaries that are still cached').toBe(0);
  expect(await series(), 'metric series').toBe(before.series);
  await eventually(() => expect(timers()).toBeLessThanOrEqual(before.timers));
});
