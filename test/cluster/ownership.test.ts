import { absent } from 'crdsmith';
import { ClusterRole, ConfigMap, Secret } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { define, type Primary, type Sketch } from './setup/define.js';
import { needsGarbageCollector, reconcileAfter, test, type Scene } from './setup/scene.js';
import { Global, Part, Widget } from './setup/test-crds.js';

const named = ({ spec }: Primary) =>
  spec.value === 'absent' ? absent : { metadata: { name: spec.value }, data: { a: '1' } };
const one = (extra: object = {}): Sketch => ({ dependents: { map: { kind: 'ConfigMap', desired: named, ...extra } } });
const many = (extra: object = {}): Sketch => ({
  dependents: {
    maps: {
      kind: 'ConfigMap',
      many: true,
      desired: ({ spec }) => new Map(spec.names!.map((key) => [key, {}])),
      ...extra,
    },
  },
});
const says = (t: Scene, text: string, name = 'w') =>
  eventually(async () => expect((await t.ready(name))?.message).toContain(text));

describe.concurrent('names', () => {
  test('a renamed object replaces the old one, and several dependents of one kind stay apart', async ({ t }) => {
    await t.widget('w', { value: 'old' });
    const operator = await t.start({
      dependents: { ...one().dependents, other: { kind: 'ConfigMap', desired: () => ({}) } },
    });
    await operator.settled();
    await t.edit({ value: 'new' });
    await operator.settled();
    expect(await t.names(ConfigMap)).toEqual(['new', 'w-other']);
  });

  test('generateName makes one child although watches are slow and the primary is edited twice', async ({ t }) => {
    const events = t.proxy.holdEvents(({ path }) => path.includes('configmaps'));
    const operator = await t.start(
      one({ desired: ({ spec }: Primary) => ({ metadata: { generateName: 'child-' }, data: { v: spec.value } }) }),
    );
    await t.widget('w', { value: '1' });
    await t.edit({ value: '2' });
    await t.edit({ value: '3' });
    await eventually(async () => expect((await t.status())?.observedGeneration).toBe(3));
    events.release();
    await operator.settled();
    expect(await t.cluster.client.list(ConfigMap, t)).toMatchObject([
      { metadata: { name: expect.stringMatching(/^child-\w{8}$/) }, data: { v: '3' } },
    ]);
  });

  test('a name that someone else holds is an error, and is taken over only with adopt', async ({ t }) => {
    await t.create(ConfigMap, 'taken', { data: { a: 'theirs', b: 'theirs' } });
    await t.widget('w', { value: 'taken' });
    const first = await t.start(one());
    await says(t, "already exists and is not this operator's");
    await first.stop();
    expect((await t.get(ConfigMap, 'taken'))?.data?.a).toBe('theirs');
    await (await t.start(one({ adopt: true }))).settled();
    expect(await t.get(ConfigMap, 'taken')).toMatchObject({
      data: { a: '1', b: 'theirs' },
      metadata: { ownerReferences: [{ name: 'w' }] },
    });
    await t.widget('thief', { value: 'taken' });
    await says(t, 'belongs to Widget w', 'thief');
    expect((await t.get(ConfigMap, 'taken'))?.metadata.ownerReferences).toHaveLength(1);
  });

  test('two keys that come to one name are an error', async ({ t }) => {
    await t.widget();
    await t.start(many({ desired: () => new Map(['a', 'b'].map((key) => [key, { metadata: { name: 'same' } }])) }));
    await says(t, 'the keys "a" and "b" both name');
  });
});

describe.concurrent('a stale or partial cache', () => {
  test('a child deleted while its create response is held leaves no ghost', async ({ t }) => {
    const hold = t.proxy.hold(({ write, path }) => write && path.includes('configmaps'), 'response');
    await t.widget();
    const operator = await t.start(one());
    await hold.reached;
    const cache = operator.runningOperator!.cluster.caches.all.find(({ spec }) => spec.kind.kind === 'ConfigMap')!;
    await eventually(() => expect(cache.size).toBe(1));
    await t.delete(ConfigMap, 'w-map');
    await eventually(() => expect(cache.size).toBe(0));
    hold.release();
    await operator.settled();
    expect(await t.names(ConfigMap)).toEqual(['w-map']);
  });

  test('a password made once survives the loss of its labels', async ({ t }) => {
    let made = 0;
    await t.widget();
    const operator = await t.start({
      dependents: {
        secret: {
          kind: 'Secret',
          desired: async (_, __, { current }) => ({
            data: ((await current()) as Secret | undefined)?.data ?? { password: btoa(`p${++made}`) },
          }),
        },
      },
    });
    await operator.settled();
    await t.patch(Secret, 'w-secret', { metadata: { labels: null } });
    await operator.settled();
    expect(await t.get(Secret, 'w-secret')).toMatchObject({
      data: { password: btoa('p1') },
      metadata: { labels: { 'crdsmith/dependent': 'secret' } },
    });
  });

  test('nothing is pruned for a primary that has changed since the cache saw it', async ({ t }) => {
    let wanted = ['a'];
    await t.widget('w', { names: ['a'] });
    const operator = await t.start(
      many({ desired: ({ spec }: Primary) => new Map((spec.value ? ['a'] : wanted).map((key) => [key, {}])) }),
    );
    await operator.settled();
    const events = t.proxy.holdEvents();
    await t.edit({ value: 'keep' });
    wanted = [];
    await reconcileAfter(operator, () => operator.resync());
    events.release();
    await operator.settled();
    expect(t.writesTo('configmaps')).toEqual(['PATCH w-maps-a']);
  });

  test.for([() => Promise.reject(new Error('oops')), () => undefined, () => []])(
    'nothing is deleted when desired() misbehaves (%#)',
    async (broken, { t }) => {
      await t.widget('w', { names: ['a'] });
      await (
        await t.start(many({ desired: ({ spec }: Primary) => (spec.value ? broken() : new Map([['a', {}]])) }))
      ).settled();
      await t.edit({ value: 'break' });
      await says(t, 'maps: ');
      expect(await t.names(ConfigMap)).toEqual(['w-maps-a']);
    },
  );

  test("a copy that carries our labels and annotations is not ours, nor is a predecessor's child", async ({ t }) => {
    await t.widget('w', { names: ['a'] });
    const operator = await t.start(many({ onDelete: 'retain' }));
    await operator.settled();
    const { labels, annotations } = (await t.get(ConfigMap, 'w-maps-a'))!.metadata;
    const copy = await t.create(ConfigMap, 'copy', {}, { labels, annotations });
    await t.edit({ names: [] });
    await operator.settled();
    expect(await t.get(ConfigMap, 'copy')).toEqual(copy);
  });
});

describe.concurrent('beyond the namespace', () => {
  const wide = (t: Scene, other: string): Sketch => ({
    dependents: {
      role: { kind: 'ClusterRole', desired: () => ({ metadata: { name: t.namespace } }) },
      far: { kind: 'ConfigMap', namespace: 'any', desired: () => ({ metadata: { namespace: other } }) },
    },
  });

  test('children have no owner reference, are restored, and go with the primary', async ({ t }) => {
    const other = await t.cluster.createNamespace();
    const both = () =>
      Promise.all([
        t.get(ClusterRole, t.namespace),
        t.cluster.client.get(ConfigMap, { name: 'w-far', namespace: other }),
      ]);
    await t.widget();
    const operator = await t.start(wide(t, other));
    await operator.settled();
    await t.delete(ClusterRole, t.namespace);
    await t.cluster.client.delete(ConfigMap, { name: 'w-far', namespace: other });
    await operator.settled();
    expect((await both()).map((x) => x!.metadata.ownerReferences)).toEqual([undefined, undefined]);
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    await t.delete(Widget, 'w');
    await t.vanishes(Widget, 'w');
    expect(await both()).toEqual([undefined, undefined]);
  });

  test('an orphan deletion while the operator is down deletes none of them', async ({ t, skip }) => {
    needsGarbageCollector(skip);
    const other = await t.cluster.createNamespace();
    await t.widget();
    const operator = await t.start({
      cleanup: 'ordered',
      dependents: { ...wide(t, other).dependents, near: { kind: 'Secret', desired: () => ({}) } },
    });
    await operator.settled();
    await operator.stop();
    await t.cluster.client.delete(Widget, t.key('w'), { propagationPolicy: 'Orphan' });
    await eventually(async () => expect((await t.get(Widget, 'w'))?.metadata.finalizers).toHaveLength(1));
    await operator.start();
    await t.vanishes(Widget, 'w');
    await eventually(async () => expect(await t.names(ConfigMap)).toEqual([]));
    expect((await t.get(ClusterRole, t.namespace))?.metadata.labels).toHaveProperty(['crdsmith/dependent'], 'role');
    expect(await t.names(Secret)).toEqual(['w-near']);
    expect(await t.cluster.client.list(ConfigMap, { namespace: other })).toHaveLength(1);
  });

  test('a cluster-scoped primary owns a namespaced child by reference', async ({ t, skip }) => {
    await t.create(Global, t.namespace, { spec: {} }, { labels: { test: t.namespace } });
    const desired = () => ({ metadata: t.key('child') });
    const operator = await t.start({
      kind: 'Global',
      state: 'configMap',
      options: { labelSelector: `test=${t.namespace}` },
      dependents: { map: { kind: 'ConfigMap', desired } },
    });
    await operator.settled();
    await t.delete(ConfigMap, 'child');
    expect((await t.appears(ConfigMap, 'child')).metadata.ownerReferences).toMatchObject([
      { kind: 'Global', controller: true },
    ]);
    needsGarbageCollector(skip);
    await t.delete(Global, t.namespace);
    await t.vanishes(ConfigMap, 'child');
  });

  test('another namespace is refused without namespace: any', async ({ t }) => {
    await t.widget();
    await t.start(one({ desired: () => ({ metadata: { namespace: 'default' } }) }));
    await says(t, 'Set "namespace: any"');
  });
});

describe.concurrent('retain, retire and rename', () => {
  test('a retained object is released when renamed, absent, and when its primary goes', async ({ t }) => {
    await t.widget('w', { value: 'a' });
    const operator = await t.start(one({ onDelete: 'retain' }));
    for (const value of ['b', 'absent', 'c']) await operator.settled().then(() => t.edit({ value }));
    await operator.settled();
    await t.delete(Widget, 'w');
    await t.vanishes(Widget, 'w');
    const left = await t.cluster.client.list(ConfigMap, t);
    expect(left.map(({ metadata: x, data }) => [x.name, x.labels, x.annotations, x.ownerReferences, data])).toEqual(
      ['a', 'b', 'c'].map((name) => [name, undefined, undefined, undefined, { a: '1' }]),
    );
  });

  test("a retired dependent's objects are deleted", async ({ t }) => {
    await t.widget('w', { names: ['a', 'b'] });
    const earlier = await t.start(many());
    await earlier.settled().then(() => earlier.stop());
    await (await t.start({ dependents: { maps: { kind: 'ConfigMap', retired: true } } })).settled();
    expect(await t.names(ConfigMap)).toEqual([]);
    expect((await t.ready())?.status).toBe('True');
  });

  test('renaming the operator, controller and dependents migrates all in place', async ({ t }) => {
    const version = (data: Record<string, string>, suffix: string, formerly: (name: string) => string | undefined) =>
      define(
        t.namespace + suffix,
        {
          [`Main${suffix}`]: {
            formerly: formerly('Main'),
            state: 'configMap',
            dependents: {
              [`map${suffix}`]: { kind: 'ConfigMap', formerly: formerly('map'), desired: () => ({ data }) },
              [`once${suffix}`]: {
                kind: 'Secret',
                formerly: formerly('once'),
                update: 'never',
                onLost: 'report',
                desired: () => ({}),
              },
            },
            async reconcile(_, context) {
              const { state } = context;
              if (!(await state.get())) await state.set(data);
              await context.workflow();
              return { status: { ...data, state: JSON.stringify(await state.get()) } };
            },
            onCleanup: () => undefined,
          },
        },
        { formerly: formerly(t.namespace) },
      );
    const uids = async () =>
      [...(await t.cluster.client.list(ConfigMap, t)), ...(await t.cluster.client.list(Secret, t))].map(
        ({ metadata }) => metadata.uid,
      );
    await t.widget();
    const first = await t.start(version({ a: '1', b: '2' }, '', () => undefined));
    await first.settled().then(() => first.stop());
    const before = await uids();
    const second = await t.start(version({ a: '1' }, 'x', (name) => name));
    expect(await t.writesWhenIdle(second)).toEqual([]);
    await second.stop();
    expect((await t.get(ConfigMap, 'w-map'))?.data).toEqual({ a: '1' });
    expect(await t.get(Widget, 'w')).toMatchObject({
      metadata: { finalizers: [`${t.namespace}x.crdsmith/mainx`] },
      status: { state: '{"a":"1","b":"2"}' },
    });
    expect(await t.status()).not.toHaveProperty('b');
    const third = await t.start(version({ a: '1' }, 'x', () => undefined));
    const count = t.proxy.writes.length;
    await third.settled();
    expect(await uids()).toEqual(before);
    expect(t.proxy.writes.slice(count)).toEqual([]);
    await t.delete(Secret, 'w-once');
    await says(t, 'was deleted');
  });

  test('children made under another version are updated in place', async ({ t }) => {
    const under = (version: string, spec: object): Sketch => ({
      dependents: { part: { kind: 'Part', version, desired: () => ({ spec }) } },
    });
    await t.widget();
    const earlier = await t.start(under('v1alpha1', { a: 1, b: 2 }));
    await earlier.settled().then(() => earlier.stop());
    const { uid } = (await t.get(Part, 'w-part'))!.metadata;
    expect(await t.writesWhenIdle(await t.start(under('v1', { a: 3 })))).toEqual([]);
    const after = (await t.get(Part, 'w-part'))!;
    expect(after.metadata.uid).toEqual(uid);
    expect(after.spec).toEqual({ a: 3 });
    expect(earlier.logs.filter(({ msg }) => msg.includes('deprecated'))).toHaveLength(1);
  });
});

test.for([
  [
    'RoleBinding',
    { roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' } },
    'bind',
    'clusterroles',
  ],
  ['Role', { rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'] }] }, 'escalate', 'roles'],
] as const)(
  'a %s that grants too much names the right that mends it',
  async ([kind, object, verb, resource], { t }) => {
    const dependents = { grant: { kind, desired: () => object } };
    await t.widget();
    const refused = await t.start({ dependents });
    await eventually(() => expect(refused.failures.join()).toContain(`rights that the operator lacks. Add "${verb}"`));
    await refused.stop();
    const permissions = [{ apiGroups: ['rbac.authorization.k8s.io'], resources: [resource], verbs: [verb] }];
    await (await t.start({ dependents, permissions })).settled();
    expect(await t.ready()).toMatchObject({ status: 'True' });
  },
);

test('the test cluster fills in the aggregated roles that bindings name', async ({ t, skip }) => {
  needsGarbageCollector(skip);
  await eventually(async () => expect((await t.get(ClusterRole, 'admin'))?.rules?.length).toBeGreaterThan(0));
});
