import { absent } from 'crdsmith';
import { ConfigMap, Namespace, Secret } from 'crdsmith/kinds';
import { describe, expect } from 'vitest';
import { keepId, loseCluster } from './setup/database.js';
import { define, type Sketch } from './setup/define.js';
import { Outside } from './setup/outside.js';
import { needsGarbageCollector, Scene, test } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';

describe.concurrent('changing where state is kept', () => {
  const finalizersOfState = async (t: Scene) =>
    (await t.cluster.client.list(ConfigMap, t)).map((x) => x.metadata.finalizers);
  const run = async (t: Scene, sketch: Sketch) => {
    const operator = await t.start(sketch);
    await operator.settled().then(() => operator.stop());
    return operator;
  };

  test('a retired external dependent leaves no finalizer on the state', async ({ t }) => {
    const outside = new Outside();
    await t.widget();
    await run(t, { dependents: { account: outside.dependent() } });
    expect(await finalizersOfState(t)).toEqual([[expect.any(String)]]);
    await run(t, { dependents: { account: outside.dependent({ retired: true, desired: () => absent }) } });
    expect(await finalizersOfState(t)).toEqual([undefined]);
    await t.start({});
    await t.delete(Widget, 'w').then(() => t.vanishes(Widget, 'w'));
  });

  test.for(['configMap', 'secret'])(
    'a namespace goes although state in a %s has been dropped',
    async (state, { t, skip }) => {
      needsGarbageCollector(skip);
      await t.widget();
      await run(t, { state, reconcile: keepId, onCleanup: () => undefined });
      // Its rights must outlive the namespace.
      const definition = define(t.namespace, { Main: { formerState: state } });
      await t.cluster.startOperator(definition, { namespaces: [t.namespace], admin: true });
      await t.delete(Namespace, t.namespace);
      await t.vanishes(Namespace, t.namespace);
    },
  );

  test.for([
    ['configMap', { state: 'secret' }],
    ['secret', { state: 'configMap', formerState: 'secret' }],
  ] as const)('the document and records move from a %s', async ([state, next], { t }) => {
    const outside = new Outside();
    const sketch = { reconcile: keepId, dependents: { account: outside.dependent() } };
    await t.widget();
    await run(t, { ...sketch, state });
    const id = (await t.status())?.id;
    const operator = await t.start({ ...sketch, ...next });
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect((await t.status())?.id).toBe(id);
    expect(outside.calls).toEqual(['create']);
    expect(await t.names<unknown>(state === 'secret' ? Secret : ConfigMap)).toEqual([]);
    await t.announces(operator, 'StateMoved');
  });

  test('a move whose last step fails leaves no ConfigMap behind', async ({ t }) => {
    await t.widget();
    await run(t, { state: 'configMap', reconcile: keepId });
    const heal = t.proxy.refuse(500, ({ method }) => method === 'DELETE');
    const operator = await t.start({ state: 'secret', reconcile: keepId });
    await t.says('refused by the fault proxy').then(() => operator.crash());
    heal();
    await operator.start().then(() => operator.settled());
    expect(await t.names(ConfigMap)).toEqual([]);
  });

  test('state that is restored under a version without any loses its finalizer with its primary', async ({ t }) => {
    const { backup } = await loseCluster(t, { state: 'configMap', reconcile: keepId, onCleanup: () => undefined });
    await t.cluster.restore(backup);
    await t.start({ formerState: 'configMap' });
    await t.delete(Widget, 'w').then(() => t.vanishes(Widget, 'w'));
    expect(await finalizersOfState(t)).toEqual([undefined]);
  });

  test('state that may no longer be read is reported, and not taken for empty', async ({ t }) => {
    await t.widget();
    await run(t, { state: 'secret', reconcile: keepId });
    await t.start({ state: 'configMap', reconcile: keepId });
    await t.says('Set "formerState: secret"');
    expect(await t.names(ConfigMap)).toEqual([]);
  });

  test('a primary that has no state costs no request once that is known', async ({ t }) => {
    await t.widget();
    const operator = await t.start({
      state: 'secret',
      reconcile: async (_, { state }) => void (await state.get()),
    });
    expect(await t.requestsWhenIdle(operator)).toEqual([]);
  });
});
