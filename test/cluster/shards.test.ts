import { ConfigMap, Lease, Pod } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { expect } from 'vitest';
import { definition } from '../../generated/controllers.gen.js';
import { Site } from '../../generated/controllers/site/model.gen.js';
import { StreamCluster, StreamJob } from '../../generated/controllers/stream-job/model.gen.js';
import { test } from './setup/scene.js';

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
    operators.map(({ session }) =>
      session!.caches.all
        .filter(({ spec }) => spec.kind.plural === plural)
        .flatMap((cache) => [...cache.entries()].map(([key]) => key.split('/')[1])),
    );
  await settle();
  expect(await t.names(Lease)).toHaveLength(3);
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
