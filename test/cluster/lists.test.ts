import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { ConfigMap } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { beforeAll, describe, expect, inject } from 'vitest';
import { loadKubeConfig } from '../../runtime/client/kubeconfig.js';
import { list } from '../../runtime/client/list-watch.js';
import { forEachConcurrently } from '../../runtime/kube/concurrency.js';
import { jsonEqual } from '../../runtime/kube/json.js';
import { TestCluster } from '../../testkit/cluster/test-cluster.js';
import { listen } from '../setup/loopback.js';
import type { OnFinished } from '../setup/on-finished.js';
import { clientFor } from './setup/kubeconfigs.js';
import { test, versionChecks, type Scene } from './setup/scene.js';
import { Part } from './setup/test-crds.js';

const count = 510;
/** Has more Parts than fit on one page. */
let crowded: string;

beforeAll(async () => {
  const cluster = new TestCluster(inject('cluster').kubeconfig, false);
  crowded = await cluster.createNamespace();
  await forEachConcurrently(Array(count).keys(), (i) =>
    cluster.client.create(Part, { metadata: { name: `p${i}`, namespace: crowded }, spec: { value: '"}]\\' } }),
  );
  await cluster.stop();
});

/** A client whose connections break in the middle of any answer that is longer than this many bytes. */
async function clientWithin(bytes: number, t: Scene, onFinished: OnFinished) {
  const gateway = createServer(({ url, headers }, response) => {
    request(t.proxy.url + url, { headers, agent: false }, (answer) => {
      void buffer(answer).then((body) =>
        body.length > bytes ? response.write(body.subarray(0, bytes), () => response.destroy()) : response.end(body),
      );
    }).end();
  });
  const cluster = { server: `http://127.0.0.1:${await listen(gateway, onFinished)}` };
  return clientFor({ cluster, user: { token: loadKubeConfig(t.cluster).getCurrentUser()!.token } }, onFinished);
}

describe.concurrent('a list', () => {
  test('whose continue token expires every time is read in one request, with a warning', async ({ t }) => {
    t.proxy.refuse(410, ({ path }) => path.includes('continue='));
    const operator = await t.start(
      { referrers: { parts: { kind: 'Part', map: () => undefined } } },
      { namespaces: [crowded] },
    );
    expect(operator.runningOperator!.cluster.caches.all.map(({ size }) => size)).toEqual([0, count]);
    expect(JSON.stringify(operator.logs)).toContain('Listing them in one request');
    expect(await operator.runningOperator!.cluster.reader.list(Part, { namespace: crowded })).toHaveLength(count);
  });

  test('whose pages are cut off goes on with smaller ones, and has each object once', async ({ t, onTestFinished }) => {
    const options = { namespace: crowded };
    const client = await clientWithin(50_000, t, onTestFinished);
    expect(await client.list(Part, options)).toEqual(await t.cluster.client.list(Part, options));
    const hopeless = await clientWithin(100, t, onTestFinished);
    await expect(hopeless.list(Part, options)).rejects.toThrow('Cannot list parts');
  });

  test('has large objects whole', async ({ t }) => {
    const data = { markup: '<p class="é">😀\\</p>\n'.repeat(20_000), plain: 'x'.repeat(200_000), short: '"' };
    const made = [await t.create(ConfigMap, 'a', { data }), await t.create(ConfigMap, 'b', { data })];
    expect(jsonEqual(await t.cluster.client.list(ConfigMap, { namespace: t.namespace }), made)).toBe(true);
  });

  test('of metadata takes whole objects from a server that has no other form', async ({ t }) => {
    await t.create(ConfigMap, 'c', { data: { a: 'b' } });
    const { transport } = t.cluster;
    // The server skips a form that it does not know, as one without metadata lists would skip that.
    const send: typeof transport.send = (asked) =>
      transport.send({ ...asked, accept: asked.accept!.replace('PartialObjectMetadata', 'Unknown') });
    const collection = { kind: ConfigMap, namespace: t.namespace, metadataOnly: true };
    const { objects } = await list({ send } as typeof transport, collection, { signal: undefined, keep: (x) => x });
    expect(objects).toMatchObject([{ data: { a: 'b' } }]);
  });

  test('that is refused as expired from its first page on is reported', async ({ t }) => {
    t.proxy.refuse(410, (asked) => asked.path.includes('widgets?') && !versionChecks(asked));
    const operator = await t.prepare({});
    void operator.start();
    await eventually(() => expect(operator.health().problems.join()).toMatch(/Cannot list widgets.*410/));
  });
});

describe.concurrent('the start-up report', () => {
  const sketch = {
    references: {
      ghost: { kind: 'Ghost', map: () => undefined },
      page: { kind: 'WebPage', map: () => undefined },
    },
  };

  test.for(['/apis/demo.example.com/v1', 'reviews'])('has the rest when %s fails', async (broken, { t }) => {
    t.proxy.refuse(503, ({ path }) => path.endsWith(broken));
    const operator = await t.prepare(sketch);
    void operator.start();
    const logged = () => operator.logs.map(({ msg }) => msg).join();
    await eventually(() => expect(logged()).toContain('the CRD ghosts.test.example.com'));
    expect(logged()).toMatch(/A start-up check was skipped: .*503/);
  });
});
