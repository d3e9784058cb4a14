import { ConfigMap } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { Informer } from '../../runtime/cache/informer.js';
import { ApiError } from '../../runtime/client/errors.js';
import type { Transport } from '../../runtime/client/transport.js';
import { createLogger } from '../../runtime/telemetry/log.js';
import type { Sketch } from './setup/define.js';
import { nothingHappens, test, versionChecks, type Scene } from './setup/scene.js';

const leaderElection = { leaseDuration: 3_600_000, renewDeadline: 60_000, retryPeriod: 100 };

/** A filled informer of the scene's ConfigMaps. */
async function informerOf(t: Scene, transport: Pick<Transport, 'send'>): Promise<Informer> {
  const informer = new Informer(
    { kind: ConfigMap, namespace: t.namespace },
    {
      transport: transport as Transport,
      log: createLogger('silent'),
      watchTimeout: 60_000,
      normalize: (object) => object,
      isOptional: () => false,
      onChange: () => undefined,
      onState: () => undefined,
    },
  );
  await eventually(() => expect(informer.stores.filled()).toBe(true));
  return informer;
}

describe.concurrent('a new leader', () => {
  test('a standby whose watches are behind catches up before it reconciles', async ({ t }) => {
    const seen: unknown[] = [];
    const sketch: Sketch = {
      references: { settings: { kind: 'ConfigMap', map: () => ({ name: 'settings' }) } },
      reconcile: ({ spec }, { get }) => void seen.push([spec.value, (get('settings') as ConfigMap).data]),
    };
    await t.create(ConfigMap, 'settings', { data: { value: 'old' } });
    await t.widget('w', { value: 'old' });
    const leader = await t.start(sketch, { leaderElection });
    await eventually(() => expect(seen).toHaveLength(1));
    const proxy = await t.cluster.startProxy();
    const standby = await t.start(sketch, { leaderElection, proxy });
    await eventually(() => expect(proxy.watches).toHaveLength(2));
    proxy.blackHole(({ watch }) => watch)();
    await t.edit({ value: 'new' });
    await t.patch(ConfigMap, 'settings', { data: { value: 'new' } });
    await leader.settled();
    await leader.stop();
    await eventually(() => expect(standby.reconciles).toBeGreaterThan(0));
    expect(seen.at(-standby.reconciles)).toEqual(['new', { value: 'new' }]);
  });

  test('it does not take silence for being up to date until the server has told its version', async ({ t }) => {
    await t.widget();
    const check = t.proxy.hold(versionChecks);
    const operator = await t.start({}, { leaderElection });
    await check.reached;
    await nothingHappens();
    expect(operator.reconciles).toBe(0);
    check.release();
    await eventually(() => expect(operator.reconciles).toBe(1));
  });

  test('it corrects a status that its predecessor wrote, and of which it had not heard', async ({ t }) => {
    let failing = false;
    await t.widget();
    const leader = await t.start(
      { reconcile: () => (failing ? Promise.reject(new Error('down')) : undefined) },
      { leaderElection },
    );
    await eventually(async () => expect(await t.ready()).toMatchObject({ status: 'True' }));
    const proxy = await t.cluster.startProxy();
    await t.start({}, { leaderElection, proxy, watchTimeout: 4000 });
    await eventually(() => expect(proxy.watches).toHaveLength(1));
    proxy.blackHole(({ watch }) => watch)();
    failing = true;
    leader.resync();
    await eventually(async () => expect(await t.ready()).toMatchObject({ status: 'False' }));
    await leader.stop();
    await eventually(async () => expect(await t.ready()).toMatchObject({ status: 'True' }));
  });

  test('a watch that ends at once does not show that nothing has changed', async ({ t }) => {
    const seen: unknown[] = [];
    await t.widget('w', { value: 'old' });
    const leader = await t.start({}, { leaderElection });
    await leader.settled();
    const proxy = await t.cluster.startProxy();
    await t.start({ reconcile: ({ spec }) => void seen.push(spec.value) }, { leaderElection, proxy });
    await eventually(() => expect(proxy.watches).toHaveLength(1));
    proxy.blackHole(({ watch }) => watch)();
    await t.edit({ value: 'new' });
    proxy.refuse(200, ({ watch }) => watch);
    // An informer takes one second of silence for having caught up, so this answer has to take longer than that.
    proxy.delay(1100, versionChecks);
    await leader.stop();
    await eventually(() => expect(seen).not.toEqual([]));
    expect(seen[0]).toBe('new');
  });

  test('a backlog that outlasts one watch is read to its end', async ({ t, onTestFinished }) => {
    let linesPerWatch = 0;
    const informer = await informerOf(t, {
      send(request) {
        const { stream } = request;
        let left = linesPerWatch;
        const line = (value: unknown) => void (left-- > 0 && stream!.line(value));
        return t.cluster.transport.send(stream ? { ...request, stream: { ...stream, line } } : request);
      },
    });
    onTestFinished(() => informer.stop());
    for (const name of ['a', 'b', 'c']) await t.create(ConfigMap, name, {});
    linesPerWatch = 1;
    informer.catchUp();
    await eventually(() => expect(informer.caughtUp).toBe(true));
    expect(informer.store.get(`${t.namespace}/c`)).toBeDefined();
  });

  test.for([403, 500])('it lists if the request for the version fails with %i', async (code, { t }) => {
    await t.widget();
    t.proxy.refuse(code, versionChecks);
    const operator = await t.start({}, { leaderElection });
    await eventually(() => expect(operator.reconciles).toBeGreaterThan(0));
    expect(t.proxy.requests.filter(versionChecks)).not.toEqual([]);
  });

  test('it does not wait for the end of a pause between two tries', async ({ t, onTestFinished }) => {
    let paused = false;
    const informer = await informerOf(t, {
      send(request) {
        if (!request.stream || paused) return t.cluster.transport.send(request);
        paused = true;
        return Promise.reject(new ApiError('watch', { code: 429, details: { retryAfterSeconds: 3600 } }));
      },
    });
    onTestFinished(() => informer.stop());
    await eventually(() => expect(informer.problem).toBeDefined());
    informer.catchUp();
    await eventually(() => expect(informer.caughtUp).toBe(true));
  });
});
