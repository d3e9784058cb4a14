import type { Kind, Unstructured } from 'crdsmith';
import { ConfigMap, Deployment, Pod, Service } from 'crdsmith/kinds';
import { eventually, startCluster, type Backup } from 'crdsmith/testing';
import { expect, test } from 'vitest';
import { definition } from '../../generated/controllers.gen.js';
import { Site } from '../../generated/controllers/site/model.gen.js';
import { StreamJob } from '../../generated/controllers/stream-job/model.gen.js';
import { differences, endStateOf } from '../../testkit/check/end-state.js';
import { readManifests } from '../../testkit/cluster/manifests.js';
import { needsGarbageCollector, Scene } from './setup/scene.js';

interface Crd {
  spec: {
    versions: { schema: { openAPIV3Schema: { properties: { spec: { properties: Record<string, object> } } } } }[];
  };
}

/** The example's CRDs, each with a new field that has a default. */
function upgradedCrds(): Crd[] {
  const crds = readManifests('crds') as unknown as Crd[];
  for (const { schema } of crds.flatMap(({ spec }) => spec.versions))
    schema.openAPIV3Schema.properties.spec.properties.tier = { type: 'string', default: 'standard' };
  return crds;
}

const uidsOf = (backup: Backup) => backup.map(({ object }) => object.metadata.uid).sort();

test('the example comes through a restore, foreign edits and a CRD upgrade with nothing lost, and then writes nothing', async ({
  onTestFinished,
  skip,
}) => {
  needsGarbageCollector(skip);
  const cluster = await startCluster({ crds: 'crds', workloads: true });
  onTestFinished(() => cluster.stop());
  const t = await Scene.on(cluster);
  await cluster.apply('samples', t.namespace);
  const operator = await t.start(definition);
  await operator.settled();
  // The job's history is the one thing here that could not be made again from a spec.
  for (const clusterName of ['other', 'main'])
    await t.patch(StreamJob, 'word-count', { spec: { clusterName } }).then(() => operator.settled());
  const backup = await cluster.backup(t.namespace);

  async function expectAsBefore(ignore: string[] = []): Promise<void> {
    await operator.settled();
    const now = await cluster.backup(t.namespace);
    const [expected, actual] = [backup, now].map((objects) => endStateOf(objects, uidsOf(backup)));
    expect(differences(expected!, actual!, ignore)).toEqual([]);
    expect((await t.get(ConfigMap, 'word-count-history'))?.data).toEqual({ clusters: 'main,other,main' });
    const pods = await cluster.client.list(Pod, { namespace: t.namespace });
    expect(pods.map(({ status }) => status?.containerStatuses?.[0]?.ready)).toEqual([true, true, true, true]);
    for (const { kind, object } of now.filter(({ kind }) => kind.apiVersion.startsWith('demo.')))
      expect(await t.ready(object.metadata.name, kind)).toMatchObject({ status: 'True' });
  }

  await operator.stop();
  await cluster.wipe(backup);
  await eventually(async () => expect(await t.names(Pod)).toEqual([]));
  await operator.start();
  t.proxy.requests.length = 0;
  await cluster.restore(backup, { between: () => operator.settled() });
  await eventually(expectAsBefore);
  const restored = uidsOf(await cluster.backup(t.namespace));
  expect(restored.filter((uid) => uidsOf(backup).includes(uid))).toEqual([]);

  await cluster.client.patch(Service, t.key('hello-service'), [
    { op: 'replace', path: '/spec/ports/0/port', value: 81 },
  ]);
  await cluster.client.patch(Deployment, t.key('hello-server'), [
    { op: 'replace', path: '/spec/template/spec/volumes/0', value: { name: 'html', emptyDir: {} } },
  ]);
  await expectAsBefore();

  await cluster.installCrds(upgradedCrds());
  await eventually(async () => {
    const site = await t.patch(Site as Kind<unknown> as Kind<Unstructured>, 'docs', { spec: { tier: 'gold' } });
    expect(site.spec).toMatchObject({ tier: 'gold' });
  });
  await expectAsBefore(['spec.tier']);

  expect(uidsOf(await cluster.backup(t.namespace))).toEqual(restored);
  expect(t.proxy.writes.filter(({ method }) => method === 'DELETE')).toEqual([]);
  expect(await t.writesWhenIdle(operator)).toEqual([]);
});
