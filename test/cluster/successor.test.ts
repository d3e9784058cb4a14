import { ClusterRole, ConfigMap, Pod, Secret } from 'crdsmith/kinds';
import { describe, expect } from 'vitest';
import { database, keepId, madeOnce, passwords, ready } from './setup/database.js';
import { Outside } from './setup/outside.js';
import { needsGarbageCollector, Scene, test } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';

describe.concurrent('a new primary of the same name', () => {
  test('keeps a retained password that it adopts', async ({ t }) => {
    await t.widget();
    const operator = await t.start({ dependents: { password: madeOnce({ onDelete: 'retain', adopt: true }) } });
    await operator.settled();
    const had = await passwords(t);
    await t.delete(Widget, 'w').then(() => t.vanishes(Widget, 'w'));
    await t.widget();
    await operator.settled().then(() => ready(t));
    expect(await passwords(t)).toEqual(had);
  });

  test('has all after an orphan deletion but the external resource, which cleanup deleted', async ({ t, skip }) => {
    needsGarbageCollector(skip);
    const outside = new Outside();
    const sketch = database(outside);
    Object.assign(sketch.dependents!, {
      kept: madeOnce({ onDelete: 'retain' }),
      token: madeOnce({}, { generateName: 'token-' }),
      role: { kind: 'ClusterRole', desired: () => ({ metadata: { name: t.namespace } }) },
    });
    await t.widget();
    const operator = await t.start(sketch);
    await operator.settled();
    const uids = async () => [
      (await t.get(Pod, 'w-runner'))?.metadata.uid,
      (await t.get(ClusterRole, t.namespace))?.metadata.uid,
    ];
    const lasting = async () => ({ passwords: await passwords(t), id: (await t.status())?.id, uids: await uids() });
    const had = await lasting();
    await t.cluster.client.delete(Widget, t.key('w'), { propagationPolicy: 'Orphan' });
    await t.vanishes(Widget, 'w');
    await operator.settled();
    await t.widget();
    await operator.settled().then(() => ready(t));
    expect(await lasting()).toEqual(had);
    expect(outside.calls).toEqual(['create', 'delete', 'create']);
    await t.delete(Widget, 'w');
    await t.vanishes(ClusterRole, t.namespace);
  });

  test('finds a generated name after an orphan deletion although desired() has changed', async ({ t, skip }) => {
    needsGarbageCollector(skip);
    const token = madeOnce({}, { generateName: 'token-' });
    const desired = async (...args: Parameters<typeof token.desired>) => ({
      ...(await token.desired(...args)),
      ...args[0].spec,
    });
    await t.widget();
    const operator = await t.start({ dependents: { token: { ...token, desired } } });
    await operator.settled();
    const had = await passwords(t);
    await t.cluster.client.delete(Widget, t.key('w'), { propagationPolicy: 'Orphan' });
    await t.vanishes(Widget, 'w').then(() => t.widget('w', { immutable: false }));
    await operator.settled().then(() => ready(t));
    expect(await passwords(t)).toEqual(had);
  });

  test('inherits nothing after an ordinary deletion, even of state that lingers', async ({ t }) => {
    await t.widget();
    const operator = await t.start({ state: 'configMap', reconcile: keepId });
    await operator.settled();
    const id = (await t.status())?.id;
    await t.patch(ConfigMap, (await t.names(ConfigMap))[0]!, { metadata: { finalizers: ['example.com/slow'] } });
    await t.delete(Widget, 'w').then(() => t.widget());
    await operator.settled();
    expect((await t.status())?.id).toMatch(new RegExp(`^(?!${id})`));
  });

  test('in another namespace is not given a copy whose original exists', async ({ t }) => {
    const other = await Scene.on(t.cluster);
    await t.widget();
    const operator = await t.start(
      { dependents: { password: madeOnce() } },
      { namespaces: [t.namespace, other.namespace] },
    );
    await operator.settled();
    const { data, metadata } = (await t.get(Secret, 'w-password'))!;
    const copy = await other.create(
      Secret,
      'w-password',
      { data },
      { labels: metadata.labels, annotations: metadata.annotations },
    );
    await other.widget();
    await other.says(`it is a copy of an object of ${t.namespace}/w`);
    expect(await other.get(Secret, 'w-password')).toEqual(copy);
  });
});
