import { ConfigMap, Deployment, Ingress, Pod, Service } from 'crdsmith/kinds';
import { eventually, type TestOperator } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { definition } from '../../generated/controllers.gen.js';
import { Site, WebPage } from '../../generated/controllers/site/model.gen.js';
import { StreamCluster, StreamJob } from '../../generated/controllers/stream-job/model.gen.js';
import { needsGarbageCollector, test, type Scene } from './setup/scene.js';

async function withSamples(t: Scene): Promise<TestOperator> {
  await t.cluster.apply('samples', t.namespace);
  const operator = await t.start(definition);
  await operator.settled();
  return operator;
}

const job = (t: Scene, name: string, clusterName = 'main') =>
  t.create(StreamJob, name, { spec: { clusterName, image: 'job:1' } });
const pages = (...names: string[]) => ({ spec: { pages: names.map((name) => ({ name, html: name })) } });

describe.concurrent('the example', () => {
  test('the samples converge, and then nothing is written, even after a restart', async ({ t }) => {
    const operator = await withSamples(t);
    expect((await t.get(ConfigMap, 'hello-html'))?.data).toEqual({ 'index.html': '<h1>Hello</h1>' });
    expect(await t.status('hello', WebPage)).toMatchObject({
      observedGeneration: 1,
      urls: ['http://hello.example.com', 'http://www.example.com'],
    });
    expect((await t.get(Service, 'hello-service'))?.spec?.selector).toEqual(
      (await t.get(Deployment, 'hello-server'))?.spec?.template.metadata?.labels,
    );
    expect(await t.names(Ingress)).toHaveLength(2);
    expect(await t.status('docs', Site)).toMatchObject({ readyPages: 2 });
    expect(await t.status('main', StreamCluster)).toMatchObject({ endpoint: `main.${t.namespace}:8081`, jobs: 1 });
    expect(await t.status('word-count', StreamJob)).toMatchObject({ endpoint: `main.${t.namespace}:8081` });
    for (const [name, kind] of [
      ['hello', WebPage],
      ['docs', Site],
      ['main', StreamCluster],
      ['word-count', StreamJob],
    ] as const) {
      expect(await t.ready(name, kind)).toMatchObject({ status: 'True' });
    }
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect(operator.logs.filter(({ level }) => level === 'error' || level === 'warn')).toEqual([]);
  });

  test('routes wait for the server, and Ready says so', async ({ t }) => {
    await t.create(WebPage, 'p', { spec: { html: 'x', hosts: ['a.example.com'] } });
    await (await t.start(definition)).settled({ markReady: false });
    expect(await t.names(Ingress)).toEqual([]);
    expect(await t.ready('p', WebPage)).toMatchObject({
      status: 'False',
      message: expect.stringMatching(/^server: Deployment .*p-server/),
    });
  });

  test('a spec edit, a drifted child and a deleted child are put right', async ({ t }) => {
    const operator = await withSamples(t);
    await t.patch(WebPage, 'hello', { spec: { html: 'new', hosts: ['www.example.com'] } });
    await t.patch(Deployment, 'hello-server', { spec: { replicas: 7 } });
    await t.delete(Service, 'hello-service');
    await operator.settled();
    expect((await t.get(ConfigMap, 'hello-html'))?.data).toEqual({ 'index.html': 'new' });
    expect(await t.names(Ingress)).toEqual(['hello-routes-www.example.com']);
    expect((await t.get(Deployment, 'hello-server'))?.spec?.replicas).toBe(1);
    expect(await t.get(Service, 'hello-service')).toBeDefined();
  });

  test('deleting a primary removes its children, and theirs', async ({ t, skip }) => {
    needsGarbageCollector(skip);
    await withSamples(t);
    await t.delete(Site, 'docs');
    await eventually(async () => expect(await t.names(Deployment)).toEqual(['hello-server']));
    expect(await t.names(WebPage)).toEqual(['hello']);
  });

  test.for(['a'.repeat(253), '1.dotted.name'])('any valid name works (%#)', async (name, { t }) => {
    await t.create(WebPage, name, { spec: { html: 'x', hosts: ['*.example.com'] } });
    await t.create(Site, name, pages('one'));
    await t.create(StreamCluster, name, { spec: {} });
    await job(t, name, name);
    await (await t.start(definition)).settled();
    for (const kind of [WebPage, Site, StreamCluster, StreamJob])
      expect(await t.ready(name, kind)).toMatchObject({ status: 'True' });
  });
});

describe.concurrent('a shared secondary', () => {
  test('a new job finds its cluster on its first reconcile after a restart with no jobs', async ({ t }) => {
    const operator = await withSamples(t);
    await t.delete(StreamJob, 'word-count');
    await operator.settled();
    await operator.stop();
    await operator.start();
    await job(t, 'late');
    await operator.settled();
    const [first] = t.proxy.writes.filter(({ path }) => path.includes('streamjobs/late/status'));
    expect(JSON.parse(first!.body).status.endpoint).toBe(`main.${t.namespace}:8081`);
  });

  test('a job that arrives first says what it lacks, and goes on when that comes', async ({ t }) => {
    const operator = await t.start(definition);
    await job(t, 'j');
    await operator.settled();
    expect(await t.ready('j', StreamJob)).toMatchObject({
      status: 'False',
      message: `runner: needs cluster: StreamCluster ${t.namespace}/main not found`,
    });
    expect(await t.names(Pod)).toEqual([]);
    await t.create(StreamCluster, 'main', { spec: { port: 1 } });
    await operator.settled();
    expect(await t.status('j', StreamJob)).toMatchObject({ endpoint: `main.${t.namespace}:1` });
  });

  test('a job that moves is counted by its new cluster alone, and a cluster outlasts its jobs', async ({ t }) => {
    const operator = await withSamples(t);
    await t.create(StreamCluster, 'other', { spec: {} });
    await t.delete(StreamCluster, 'main');
    await operator.settled();
    expect(await t.ready('main', StreamCluster)).toMatchObject({ reason: 'Deleting' });
    await t.patch(StreamJob, 'word-count', { spec: { clusterName: 'other' } });
    await operator.settled();
    expect(await t.names(StreamCluster)).toEqual(['other']);
    expect(await t.status('other', StreamCluster)).toMatchObject({ jobs: 1 });
  });
});

describe.concurrent("children's status", () => {
  test('a parent sees its children become ready', async ({ t }) => {
    await t.create(Site, 's', pages('a', 'b'));
    const operator = await t.start(definition);
    await operator.settled({ markReady: false });
    expect(await t.status('s', Site)).toMatchObject({ readyPages: 0 });
    await operator.settled();
    expect(await t.status('s', Site)).toMatchObject({ readyPages: 2 });
  });

  test.for([true, false])('exactly the unwanted children go (operator down: %s)', async (down, { t }) => {
    await t.create(Site, 's', pages('a', 'b', 'c', 'd'));
    const operator = await t.start(definition);
    await operator.settled();
    if (down) await operator.stop();
    await t.patch(Site, 's', pages('a', 'c'));
    await operator.start();
    await operator.settled();
    expect(await t.names(WebPage)).toEqual(['s-a', 's-c']);
    expect(
      t
        .writesTo('webpages')
        .filter((x) => x.startsWith('DELETE'))
        .sort(),
    ).toEqual(['DELETE s-b', 'DELETE s-d']);
  });
});

describe.concurrent('a critical dependent', () => {
  test.for(['running', 'down', 'blocked'])(
    'losing the Pod deletes the job and makes no other (%s)',
    async (when, { t }) => {
      const operator = await withSamples(t);
      if (when === 'blocked')
        await t.patch(StreamJob, 'word-count', { spec: { clusterName: 'missing' } }).then(() => operator.settled());
      if (when === 'down') await operator.stop();
      await t.delete(Pod, 'word-count-runner');
      await operator.start();
      await t.vanishes(StreamJob, 'word-count');
      await operator.settled();
      expect(t.writesTo('pods')).toEqual(['PATCH word-count-runner']);
    },
  );

  test('a crash before the Pod is made is no loss', async ({ t }) => {
    await t.cluster.apply('samples', t.namespace);
    const hold = t.proxy.hold(({ write, path }) => write && path.includes('/pods/'));
    const operator = await t.start(definition);
    await hold.reached;
    await operator.crash();
    await operator.start();
    await operator.settled();
    expect(await t.ready('word-count', StreamJob)).toMatchObject({ status: 'True' });
  });

  test('the Pod is never updated, and neither losing its labels nor failing is a loss', async ({ t }) => {
    const operator = await withSamples(t);
    await t.patch(StreamJob, 'word-count', { spec: { image: 'other' } });
    await t.patch(Pod, 'word-count-runner', { metadata: { labels: null } });
    await t.cluster.client.patchStatus(Pod, t.key('word-count-runner'), { phase: 'Failed' });
    await operator.settled();
    expect((await t.get(Pod, 'word-count-runner'))?.spec?.containers[0]?.image).toBe(
      'registry.example.com/word-count:1',
    );
    expect(await t.ready('word-count', StreamJob)).toMatchObject({ reason: 'DependentFailed' });
  });
});

describe.concurrent('a silent secondary', () => {
  test('history misses nothing while its watch is slow, and its changes trigger nothing', async ({ t }) => {
    const operator = await withSamples(t);
    const events = t.proxy.holdEvents(({ path }) => path.includes('configmaps'));
    for (const clusterName of ['b', 'main', 'c']) {
      const { metadata } = await t.patch(StreamJob, 'word-count', { spec: { clusterName } });
      await eventually(async () =>
        expect((await t.status('word-count', StreamJob))?.observedGeneration).toBe(metadata.generation),
      );
    }
    events.release();
    await operator.settled();
    expect((await t.get(ConfigMap, 'word-count-history'))?.data).toEqual({ clusters: 'main,b,main,c' });
    const before = operator.reconciles;
    await t.patch(ConfigMap, 'word-count-history', { data: { clusters: 'edited' } });
    await operator.settled();
    expect(operator.reconciles).toBe(before);
  });
});
