import { ConfigMap, Lease, Pod } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { definition } from '../../generated/controllers.gen.js';
import { Site } from '../../generated/controllers/site/model.gen.js';
import { StreamCluster, StreamJob } from '../../generated/controllers/stream-job/model.gen.js';
import { digest } from '../../runtime/kube/json.js';
import { nothingHappens, test, type Scene } from './setup/scene.js';

test('three shards share the primaries, see all referrers, and hand over without deleting', async ({ t }) => {
  const shards = ['a', 'b', 'c'];
  await t.create(StreamCluster, 'main', { spec: {} }, { labels: { shard: 'a' } });
  await t.create(Site, 's', { spec: { pages: [{ name: 'p', html: 'x' }] } }, { labels: { shard: 'a' } });
  for (const shard of shards)
    await t.create(StreamJob, shard, { spec: { clusterName: 'main', image: 'x' } }, { labels: { shard } });
  const operators = await Promise.all(
    shards.map((shard) => t.start(definition, { shardSelector: `shard=${shard}`, leaderElection: true })),
  );
  const settle = async () => {
    for (const operator of [...operators, ...operators]) await operator.settled();
  };
  const cached = (plural: string) =>
    operators.map(({ runningOperator }) =>
      runningOperator!.cluster.caches.all
        .filter(({ spec }) => spec.kind.plural === plural)
        .flatMap((cache) => [...cache.entries()].map(([key]) => key.split('/')[1])),
    );
  await settle();
  const leases = await t.cluster.client.list(Lease, { namespace: t.namespace });
  expect(new Set(leases.map(({ spec }) => spec?.holderIdentity)).size).toBe(3);
  expect(await t.status('main', StreamCluster)).toMatchObject({ jobs: 3 });
  for (const shard of shards) expect(await t.ready(shard, StreamJob)).toMatchObject({ status: 'True' });
  expect(cached('pods')).toEqual([['a-runner'], ['b-runner'], ['c-runner']]);

  await t.patch(StreamJob, 'a', { metadata: { labels: { shard: 'b' } } });
  for (const [kind, name] of [
    [Site, 's'],
    [StreamCluster, 'main'],
  ] as const)
    await t.patch<unknown>(kind, name, { metadata: { labels: { shard: 'c' } } });
  await settle();
  expect(cached('pods')).toEqual(
    [[], ['a-runner', 'b-runner'], ['c-runner']].map((names) =>
      expect.toSatisfy((x: string[]) => x.toSorted().join() === names.join()),
    ),
  );
  expect(cached('deployments')).toEqual([[], [], ['s-p-server']]);
  expect((await t.cluster.client.list(ConfigMap, { ...t.key(''), labelSelector: 'shard=a' })).length).toBe(0);
  expect(t.proxy.writes.filter(({ method }) => method === 'DELETE')).toEqual([]);
  expect((await t.get(StreamCluster, 'main'))?.metadata.finalizers).toHaveLength(1);

  await t.delete(Pod, 'a-runner');
  await eventually(async () => expect(await t.names(StreamJob)).toEqual(['b', 'c']));
});

describe.concurrent('selectors that mean the same', () => {
  const leaderElection = { leaseDuration: 3_600_000, renewDeadline: 60_000, retryPeriod: 100 };
  const current = (t: Scene, shardSelector: string) => t.start({}, { shardSelector, leaderElection });
  /** Release 0.1.0 competes for one Lease, named by the text of its selector. */
  const old = (t: Scene, shardSelector: string) =>
    t.start(
      {},
      { shardSelector, leaderElection: { ...leaderElection, name: `${t.namespace}-${digest(shardSelector, 8)}` } },
    );

  test.for([
    [current, 'shard=a', current, 'shard==a'],
    [current, 'zone in (y,x), shard = a', current, 'shard,shard in (a,b),shard!=b,zone in (x,y)'],
    [old, 'shard=a', current, 'shard==a'],
    [old, 'shard==a', current, 'shard=a'],
    [old, 'zone==x, shard in (a)', current, 'shard=a,zone=x'],
    [old, ' shard  =a', current, ' shard  =a'],
    [current, 'shard=a', old, 'shard==a'],
    [current, 'shard==a', old, 'shard=a'],
  ] as const)('have one leader at a time (%#)', async ([startFirst, one, startSecond, other], { t }) => {
    const first = await startFirst(t, one);
    await eventually(() => expect(first.health().leading).toBe(true));
    const second = await startSecond(t, other);
    const asked = t.proxy.requests.length;
    await eventually(() => expect(t.proxy.requests.length).toBeGreaterThan(asked + 20));
    await nothingHappens();
    expect(first.health().leading).toBe(true);
    expect(second.health().leading).toBe(false);
    await first.stop();
    await eventually(() => expect(second.health().leading).toBe(true));
    expect(second.logs.filter(({ msg }) => msg.startsWith('Leading'))).toHaveLength(1);
  });

  test('do not wait for an old replica of another shard', async ({ t }) => {
    const both = [await old(t, 'shard!=a'), await current(t, 'shard=a')];
    await eventually(() => expect(both.map((each) => each.health().leading)).toEqual([true, true]));
  });
});
