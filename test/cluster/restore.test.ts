import { randomUUID } from 'node:crypto';
import { absent, type OperatorDefinition } from 'crdsmith';
import { ClusterRole, ConfigMap, Namespace, Pod, Secret } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { plan } from '../../runtime/inspect/plan.js';
import { define, type Ctx, type Primary, type Sketch } from './setup/define.js';
import { Outside } from './setup/outside.js';
import { needsGarbageCollector, Scene, test } from './setup/scene.js';
import { Global, Widget } from './setup/test-crds.js';

type State = { get(): Promise<{ id: string } | undefined>; set(document: object): Promise<void> };

const madeOnce = (extra: object = {}, metadata: object = {}) => ({
  kind: 'Secret',
  desired: async (_: Primary, __: object, { current }: { current(): Promise<unknown> }) => ({
    metadata,
    data: ((await current()) as Secret | undefined)?.data ?? { password: btoa(randomUUID()) },
  }),
  ...extra,
});
const runner = (onLost: string) => ({
  kind: 'Pod',
  update: 'never',
  onLost,
  desired: () => ({ spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'job:1' }] } }),
});

/** Keeps an id in state, and shows it in the status. */
async function keepId(_: Primary, context: Ctx): Promise<object> {
  const state = context.state as State;
  if (!(await state.get())) await state.set({ id: randomUUID() });
  await context.workflow();
  return { status: { id: (await state.get())!.id } };
}

const database = (outside: Outside, extra: Sketch = {}): Sketch => ({
  state: 'configMap',
  reconcile: keepId,
  dependents: { password: madeOnce(), runner: runner('deletePrimary'), account: outside.dependent() },
  ...extra,
});

const passwords = async (t: Scene) => (await t.cluster.client.list(Secret, t)).map((x) => [x.metadata.name, x.data]);
const ready = (t: Scene) => eventually(async () => expect(await t.ready()).toMatchObject({ status: 'True' }));

/** Runs an operator until it is done, takes a backup, and loses the cluster. */
async function loseCluster(t: Scene, sketch: Sketch | OperatorDefinition, options: object = {}) {
  await t.widget('w', { value: 'a' });
  const operator = await t.start(sketch, options);
  await operator.settled();
  const had = { passwords: await passwords(t), id: (await t.status())?.id };
  const backup = await t.cluster.backup(t.namespace);
  await operator.stop();
  await t.cluster.wipe(backup);
  const has = async () => ({ passwords: await passwords(t), id: (await t.status())?.id });
  return { operator, backup, had, has };
}

describe.concurrent('a restore', () => {
  test.for([
    ['ownersFirst', 'stopped'],
    ['ownersFirst', 'running'],
    ['ownersLast', 'running'],
  ] as const)('%s with the operator %s keeps password, state and external resource', async ([order, mode], { t }) => {
    const outside = new Outside();
    const { operator, backup, had, has } = await loseCluster(t, database(outside), { restoreWait: 120_000 });
    if (mode === 'running') await operator.start();
    const between = () => (mode === 'running' ? operator.settled() : undefined);
    expect(await t.cluster.restore(backup, { order, between })).toEqual([]);
    await operator.start().then(() => operator.settled());
    await ready(t);
    expect(await has()).toEqual(had);
    expect(outside.calls).toEqual(['create']);
    await t.announces(operator, 'StateInherited');
    await t.announces(operator, 'DependentAdopted');
    expect(await t.writesWhenIdle(operator)).toEqual([]);

    // The Pod is bound again, so that its loss counts, and the inherited record leads cleanup to the resource.
    await t.cluster.client.delete(Pod, t.key('w-runner'), { gracePeriodSeconds: 0 });
    await t.vanishes(Widget, 'w');
    expect(outside.calls).toEqual(['create', 'delete']);
  });

  test('of a backup that was itself restored works too', async ({ t }) => {
    const outside = new Outside();
    const { operator, backup, had, has } = await loseCluster(t, database(outside));
    await t.cluster.restore(backup);
    await operator.start().then(() => operator.settled());
    const second = await t.cluster.backup(t.namespace);
    await operator.stop().then(() => t.cluster.wipe(second));
    await t.cluster.restore(second);
    await operator.start().then(() => operator.settled());
    expect(await has()).toEqual(had);
    expect(outside.calls).toEqual(['create']);
  });

  test.for<[string, Sketch]>([
    ['adopt: true', { dependents: { password: madeOnce({ adopt: true }) } }],
    ['onDelete: retain', { dependents: { password: madeOnce({ onDelete: 'retain' }) } }],
    ['update: never', { dependents: { password: madeOnce({ update: 'never' }) } }],
    ['a name of its own', { dependents: { password: madeOnce({}, { name: 'credentials' }) } }],
    ['generateName', { dependents: { password: madeOnce({}, { generateName: 'credentials-' }) } }],
    [
      'many',
      {
        dependents: {
          users: {
            kind: 'Secret',
            many: true,
            desired: async (_, __, { current }) => {
              const have = (await current()) as Map<string, Secret>;
              return new Map(
                ['a', 'b'].map((x) => [x, { data: have.get(x)?.data ?? { password: btoa(randomUUID()) } }]),
              );
            },
          },
        },
      },
    ],
    [
      'a reconciler that reads it',
      {
        reconcile: async (_, { get, workflow }) =>
          void (await workflow({
            data: (get('password') as Secret | undefined)?.data ?? { password: btoa(randomUUID()) },
          })),
        dependents: { password: { kind: 'Secret', desired: (_, __, { values }) => values } },
      },
    ],
  ])('keeps a password with %s, although the primary comes first', async ([, sketch], { t }) => {
    const { operator, backup, had, has } = await loseCluster(t, sketch, { restoreWait: 120_000 });
    await operator.start();
    await t.cluster.restore(backup, { between: () => t.says('may be about to be restored') });
    await ready(t);
    expect(await has()).toEqual(had);
    const { uid } = (await t.get(Widget, 'w'))!.metadata;
    for (const { metadata } of await t.cluster.client.list(Secret, t))
      expect(metadata.labels!['crdsmith/owner-uid']).toBe(uid);
    expect(await t.writesWhenIdle(operator)).toEqual([]);
  });

  test('makes no empty claim, and no child primary with a new password, ahead of the backup', async ({ t }) => {
    const claim = { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } };
    const definition = define(t.namespace, {
      Main: {
        dependents: {
          data: { kind: 'PersistentVolumeClaim', desired: () => claim },
          part: { kind: 'Part', desired: () => ({ spec: {} }) },
        },
      },
      Part: { kind: 'Part', dependents: { password: madeOnce() } },
    });
    const { operator, backup, had, has } = await loseCluster(t, definition, { restoreWait: 120_000 });
    await operator.start();
    expect(await t.cluster.restore(backup, { between: () => operator.settled() })).toEqual([]);
    await ready(t);
    expect(await has()).toEqual(had);
  });

  test('of the primary alone goes on after the wait, says so, and deletes no primary', async ({ t }) => {
    const { operator, backup, had } = await loseCluster(t, database(new Outside()), { restoreWait: 3000 });
    await t.cluster.restore(backup.filter(({ kind }) => kind.kind === 'Widget'));
    await operator.start();
    await t.announces(operator, 'StateMissing');
    await t.announces(operator, 'DependentNotRestored');
    await operator.settled().then(() => ready(t));
    expect((await t.status())?.id).not.toBe(had.id);
  });

  test('without its onLost Pod neither deletes the primary nor makes the Pod, and takes a late one', async ({ t }) => {
    const { operator, backup } = await loseCluster(t, database(new Outside()), { restoreWait: 1 });
    await t.cluster.restore(backup.filter(({ kind }) => kind.kind !== 'Pod'));
    await operator.start().then(() => operator.settled());
    await t.says('w-runner was not restored');
    expect((await t.get(Widget, 'w'))?.metadata.deletionTimestamp).toBeUndefined();
    expect(await t.names(Pod)).toEqual([]);
    await t.cluster.restore(backup);
    await operator.settled().then(() => ready(t));
  });

  test('beside a primary that never went is taken back, and is no loss', async ({ t }) => {
    await t.widget();
    const operator = await t.start(database(new Outside()));
    await operator.settled().then(() => operator.stop());
    const had = await passwords(t);
    const children = (await t.cluster.backup(t.namespace)).filter(({ kind }) => kind.kind !== 'Widget');
    await t.cluster.wipe(children).then(() => t.cluster.restore(children));
    await operator.start().then(() => operator.settled());
    await ready(t);
    expect(await passwords(t)).toEqual(had);
    const all = await t.cluster.backup(t.namespace);
    const owners = all
      .filter(({ kind }) => kind.kind !== 'Widget')
      .map(({ object }) => object.metadata.ownerReferences?.[0]?.name);
    expect(owners).toEqual(['w', 'w', 'w']);
  });

  test('that is applied once more, over what it had restored, changes nothing', async ({ t }) => {
    const outside = new Outside();
    const { operator, backup, had, has } = await loseCluster(t, database(outside));
    await t.cluster.restore(backup);
    await operator.start().then(() => operator.settled());
    for (const { kind, object } of backup) {
      const { name, labels, annotations } = object.metadata;
      await t.patch(kind, name, { metadata: { labels, annotations }, data: object.data });
    }
    await operator.settled().then(() => ready(t));
    expect(await has()).toEqual(had);
    expect(outside.calls).toEqual(['create']);
    expect(await t.writesWhenIdle(operator)).toEqual([]);
  });

  test('under a newer desired() names the fields that it keeps', async ({ t }) => {
    const sketch = (data: object) => ({ dependents: { map: { kind: 'ConfigMap', desired: () => ({ data }) } } });
    const { backup } = await loseCluster(t, sketch({ a: '1', old: '2' }));
    await t.cluster.restore(backup);
    expect(await t.announces(await t.start(sketch({ a: '1' })), 'FieldsKept')).toContain('came with data.old,');
  });

  test('takes back the onLost Pod of a blocked node', async ({ t }) => {
    await t.create(ConfigMap, 'settings');
    const { operator, backup } = await loseCluster(t, {
      references: { settings: { kind: 'ConfigMap', map: () => ({ name: 'settings' }) } },
      dependents: { runner: { ...runner('deletePrimary'), dependsOn: ['settings'] } },
    });
    await t.cluster.restore(backup.filter(({ object }) => object.metadata.name !== 'settings'));
    await operator.start().then(() => operator.settled());
    expect((await t.get(Pod, 'w-runner'))?.metadata.ownerReferences).toMatchObject([{ name: 'w' }]);
  });

  test('of a cluster-scoped primary finds its state in the operator’s namespace', async ({ t }) => {
    const labels = { test: t.namespace };
    await t.create(Global, t.namespace, { spec: {} }, { labels });
    const options = { labelSelector: `test=${t.namespace}` };
    const operator = await t.start({ kind: 'Global', state: 'secret', reconcile: keepId, options });
    await operator.settled().then(() => operator.stop());
    const object = (await t.cluster.admin.get(Global, t.key(t.namespace)))!;
    const backup = [{ kind: Global, object }, ...(await t.cluster.backup(t.namespace))];
    await t.cluster.wipe(backup).then(() => t.cluster.restore(backup));
    await operator.start().then(() => operator.settled());
    expect((await t.status(t.namespace, Global))?.id).toBe((object.status as { id: string }).id);
  });

  test('is planned as updates, with nothing made or deleted', async ({ t }) => {
    const sketch = database(new Outside(), {});
    const { backup } = await loseCluster(t, sketch);
    await t.cluster.restore(backup);
    const options = { kubeconfig: t.cluster.kubeconfig, namespaces: [t.namespace], logLevel: 'silent' } as const;
    const [planned] = await plan(define(t.namespace, { Main: sketch }), options);
    expect(planned!.error).toBeUndefined();
    expect(planned!.changes.map(({ action, kind }) => `${action} ${kind}`).sort()).toEqual([
      'update ConfigMap',
      'update Pod',
      'update Secret',
    ]);
    expect(planned!.changes.flatMap(({ fields }) => fields.filter(({ path }) => path.startsWith('data')))).toEqual([]);
  });

  test('whose state comes too late keeps both, says so, and lets a person choose', async ({ t }) => {
    const { operator, backup, had } = await loseCluster(t, database(new Outside()), { restoreWait: 1 });
    await t.cluster.restore(backup.filter(({ kind }) => kind.kind !== 'ConfigMap'));
    await operator.start().then(() => operator.settled());
    await t.cluster.restore(backup);
    await t.announces(operator, 'StateNotInherited');
    const { name } = backup.find(({ kind }) => kind.kind === 'ConfigMap')!.object.metadata;
    await t.patch(ConfigMap, name, { metadata: { annotations: { 'crdsmith/inherit': 'true' } } });
    await eventually(async () => expect((await t.status())?.id).toBe(had.id));
    expect(await t.names(ConfigMap)).toHaveLength(2);
    expect(await t.writesWhenIdle(operator)).toEqual([]);
  });
});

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
    const had = [await passwords(t), (await t.status())?.id, await uids()];
    await t.cluster.client.delete(Widget, t.key('w'), { propagationPolicy: 'Orphan' });
    await t.vanishes(Widget, 'w');
    await operator.settled();
    await t.widget();
    await operator.settled().then(() => ready(t));
    expect([await passwords(t), (await t.status())?.id, await uids()]).toEqual(had);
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

describe.concurrent('a restore into another namespace', () => {
  async function clone(t: Scene) {
    const [copy, outside, cleaned] = [await Scene.on(t.cluster), new Outside(), [] as unknown[]];
    const onCleanup = async (_: Primary, { state }: Ctx) => void cleaned.push(await (state as State).get());
    await t.widget('w', { value: 'a' });
    // Its rights must outlive the copy's namespace.
    const operator = await t.start(database(outside, { onCleanup }), {
      namespaces: [t.namespace, copy.namespace],
      admin: true,
    });
    await operator.settled();
    await t.cluster.restore(await t.cluster.backup(t.namespace), { namespace: copy.namespace, order: 'ownersLast' });
    await copy.says(`is a copy of the state of ${t.namespace}/w`);
    return { copy, outside, cleaned, operator, state: (await copy.names(ConfigMap))[0]! };
  }

  test("can be deleted, and leaves the original's external resource alone", async ({ t, skip }) => {
    needsGarbageCollector(skip);
    const { copy, outside, cleaned, operator } = await clone(t);
    await copy.edit({ value: 'b' });
    await operator.settled();
    await t.delete(Namespace, copy.namespace);
    await t.vanishes(Namespace, copy.namespace);
    expect(outside.calls).toEqual(['create']);
    expect(cleaned.filter(Boolean)).toEqual([]);
  });

  test("becomes ready with its own onLost Pod, and its own object beside the original's generated one", async ({
    t,
  }) => {
    const copy = await Scene.on(t.cluster);
    const role = { kind: 'ClusterRole', desired: () => ({ metadata: { generateName: `${t.namespace}-` } }) };
    await t.widget();
    const operator = await t.start(
      { dependents: { runner: runner('report'), role } },
      { namespaces: [t.namespace, copy.namespace] },
    );
    await operator.settled();
    await t.cluster.restore(await t.cluster.backup(t.namespace), { namespace: copy.namespace, order: 'ownersLast' });
    await eventually(async () => expect((await copy.get(Pod, 'w-runner'))?.metadata.ownerReferences).toHaveLength(1));
    await copy.cluster.markReady(copy.namespace).then(() => ready(copy));
    await copy.cluster.client.delete(Pod, copy.key('w-runner'), { gracePeriodSeconds: 0 });
    await copy.says(`${copy.namespace}/w-runner was deleted`);
  });

  test('starts afresh, with the copied password, when its state is deleted', async ({ t }) => {
    const { copy, outside, operator, state } = await clone(t);
    await copy.delete(ConfigMap, state);
    await eventually(() => expect(outside.calls).toEqual(['create', 'create']));
    await operator.settled();
    expect(await passwords(copy)).toEqual(await passwords(t));
    expect((await copy.get(Secret, 'w-password'))?.metadata.ownerReferences).toHaveLength(1);
  });

  test('takes the external resource over when a person asks for that', async ({ t }) => {
    const { copy, outside, state } = await clone(t);
    await copy.patch(ConfigMap, state, { metadata: { annotations: { 'crdsmith/inherit': 'true' } } });
    await eventually(async () => expect((await copy.status())?.id).toBe((await t.status())?.id));
    expect(outside.calls).toEqual(['create']);
    expect((await copy.get(ConfigMap, state))?.metadata.annotations).not.toHaveProperty(['crdsmith/inherit']);
  });
});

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
      reconcile: async (_, { state }) => void (await (state as State).get()),
    });
    expect(await t.requestsWhenIdle(operator)).toEqual([]);
  });
});
