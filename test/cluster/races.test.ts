import { absent, type LabelSelector } from 'crdsmith';
import { ConfigMap, Deployment, Event, Secret } from 'crdsmith/kinds';
import { eventually, type ProxiedRequest } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import type { Primary } from './setup/define.js';
import { gate, needsGarbageCollector, nothingHappens, reconcileAfter, test } from './setup/scene.js';
import { Part, Widget } from './setup/test-crds.js';

const ofPrimaries = ({ path }: ProxiedRequest) => path.includes('widgets');

describe.concurrent('lost events', () => {
  test('an edit survives a status patch that the server finds nothing in', async ({ t }) => {
    const seen: unknown[] = [];
    const pruned = { type: 'X', status: 'True', reason: 'R', unknownField: 'x' } as const;
    await t.widget('w', { value: 'a' });
    const operator = await t.start({
      async reconcile({ spec }) {
        if (seen.push(spec.value) === 2) await t.edit({ value: 'b' }).then(nothingHappens);
        return { conditions: [pruned] };
      },
    });
    await operator.settled();
    operator.resync();
    await eventually(() => expect(seen).toEqual(['a', 'a', 'b']));
  });

  test('a malformed selector in one primary holds up no other', async ({ t }) => {
    await t.widget('bad', { selector: { matchExpressions: [{ key: 'k', operator: 'In', values: 'x' }] } });
    await t.widget('w', { selector: {} });
    await t.start({
      references: {
        parts: { kind: 'Part', many: true, map: ({ spec }) => ({ selector: spec.selector as LabelSelector }) },
      },
    });
    await eventually(async () => {
      expect((await t.ready('bad'))?.message).toEqual(expect.stringContaining('must be a list'));
      expect((await t.ready())?.status).toBe('True');
    });
  });

  test('a hung reconcile whose primary is deleted gives up its worker', async ({ t }) => {
    const [entered, finish] = [gate(), gate()];
    await t.widget('hung');
    await t.start(
      { reconcile: ({ metadata }) => (metadata.name === 'hung' ? (entered.open(), finish.opened) : undefined) },
      { concurrency: 1 },
    );
    await entered.opened;
    await t.delete(Widget, 'hung');
    await t.widget();
    await eventually(async () => expect(await t.ready()).toBeDefined()).finally(finish.open);
  });

  test.for([
    () => Promise.reject(Object.assign(new Error(), { message: ['odd'] })),
    () => Promise.reject(undefined),
    () => ({ conditions: 7 }),
  ])('an odd error or result is an ordinary failure (%#)', async (reconcile, { t }) => {
    await t.widget();
    // @ts-expect-error -- JavaScript authors have no compiler to stop them
    const operator = await t.start({ reconcile });
    await eventually(() => expect(operator.reconciles).toBeGreaterThan(2));
    expect(operator.failures).toHaveLength(1);
  });
});

describe.concurrent('wrong deletions', () => {
  test('an orphaned child is not adopted back by a reconcile that still sees its primary', async ({ t, skip }) => {
    needsGarbageCollector(skip);
    await t.widget();
    const operator = await t.start({ dependents: { map: { kind: 'ConfigMap', adopt: true, desired: () => ({}) } } });
    await operator.settled();
    const events = t.proxy.holdEvents(ofPrimaries);
    // The garbage collector strips the child's owner reference, and that change starts a reconcile.
    await reconcileAfter(operator, () => t.cluster.client.delete(Widget, t.key('w'), { propagationPolicy: 'Orphan' }));
    await t.vanishes(Widget, 'w');
    events.release();
    await operator.settled();
    expect((await t.appears(ConfigMap, 'w-map')).metadata.ownerReferences).toBeUndefined();
  });

  test.for(['is paused', 'no longer wants the child'])('deletePrimary spares a primary that %s', async (why, { t }) => {
    await t.widget();
    const operator = await t.start({
      dependents: {
        it: { kind: 'Secret', onLost: 'deletePrimary', desired: ({ spec }) => (spec.value ? absent : {}) },
      },
    });
    await operator.settled();
    const events = t.proxy.holdEvents(ofPrimaries);
    await t.patch(
      Widget,
      'w',
      why === 'is paused' ? { metadata: { annotations: { 'crdsmith/paused': 'true' } } } : { spec: { value: 'off' } },
    );
    await reconcileAfter(operator, () => t.delete(Secret, 'w-it'));
    events.release();
    await operator.settled();
    expect(await t.names(Widget)).toEqual(['w']);
  });
});

describe.concurrent('convergence', () => {
  test('a guarded dependent can move to another namespace under its name', async ({ t }) => {
    const other = await t.cluster.createNamespace();
    await t.widget();
    const desired = ({ spec }: Primary) => ({ metadata: { namespace: spec.target } });
    const operator = await t.start({
      dependents: { it: { kind: 'Secret', namespace: 'any', onLost: 'report', desired } },
    });
    await operator.settled();
    await t.edit({ target: other });
    await operator.settled();
    expect(await t.names(Secret)).toEqual([]);
    expect(await t.cluster.client.list(Secret, { namespace: other })).toHaveLength(1);
  });

  test.for([
    ['planned', 'response', ({ path }: ProxiedRequest) => path.includes('parts/w-it?') && path.includes('dryRun')],
    ['written', 'request', ({ body }: ProxiedRequest) => body.includes('/metadata/managedFields')],
  ] as const)('whoever writes a status while an adoption is %s goes on owning it', async ([, at, filter], { t }) => {
    await t.create(Part, 'w-it', { spec: { value: 'a' } });
    await t.widget();
    const hold = t.proxy.hold(filter, at);
    const operator = await t.start({
      dependents: { it: { kind: 'Part', adopt: true, desired: () => ({ spec: { value: 'a' } }) } },
    });
    await hold.reached;
    await t.cluster.admin.with({ fieldManager: 'its-controller' }).patchStatus(Part, t.key('w-it'), { value: 'up' });
    hold.release();
    await operator.settled();
    const { ownerReferences, managedFields } = (await t.appears(Part, 'w-it')).metadata;
    expect(ownerReferences).toHaveLength(1);
    expect(managedFields?.filter((x) => x.subresource === 'status').map((x) => x.manager)).toEqual(['its-controller']);
  });

  test('adopt with recreate takes over an object with another immutable value', async ({ t }) => {
    await t.create(ConfigMap, 'w-it', { immutable: true, data: { a: 'old' } });
    await t.widget();
    await (
      await t.start({
        dependents: {
          it: {
            kind: 'ConfigMap',
            adopt: true,
            update: 'recreate',
            desired: () => ({ immutable: true, data: { a: 'new' } }),
          },
        },
      })
    ).settled();
    expect((await t.get(ConfigMap, 'w-it'))?.data).toEqual({ a: 'new' });
  });

  test("an empty keyed list with someone else's item in it goes quiet", async ({ t }) => {
    const labels = { a: 'b' };
    const spec = {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'c', image: 'x', env: [] }] } },
    };
    await t.widget();
    const operator = await t.start({ dependents: { it: { kind: 'Deployment', desired: () => ({ spec }) } } });
    await operator.settled();
    await t.patch(Deployment, 'w-it', [
      { op: 'add', path: '/spec/template/spec/containers/0/env', value: [{ name: 'INJECTED' }] },
    ]);
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect(t.writesTo('deployments')).toEqual(['PATCH w-it']);
  });

  test('a primary that leaves the selector with its finalizer is warned of', async ({ t }) => {
    await t.widget('w', {}, { labels: { mine: 'yes' } });
    const operator = await t.start({ options: { labelSelector: 'mine' }, onCleanup: () => undefined });
    await operator.settled();
    await t.patch(Widget, 'w', { metadata: { labels: null } });
    await eventually(() => expect(operator.logs.at(-1)?.msg).toContain('keeps its finalizer'));
  });
});

describe.concurrent('Secret values', () => {
  test.for([
    (t: { patch: (patch: object) => unknown }) => t.patch({ data: { other: 'hunter3, not base64' } }),
    (t: { patch: (patch: object) => unknown }) => t.patch({ stringData: { other: { nested: 'hunter3' } } }),
    (t: { apply: (object: object) => unknown }) => t.apply({ metadata: { name: 's' }, data: { other: ['hunter3'] } }),
  ])('stay out of logs, status and Events when a write is refused (%#)', async (write, { t }) => {
    await t.create(Secret, 's', { stringData: { password: 'hunter2' } });
    await t.widget();
    const operator = await t.start(
      {
        async reconcile(_, { client }) {
          await write({ patch: (x) => client.patch(Secret, { name: 's' }, x), apply: (x) => client.apply(Secret, x) });
        },
      },
      { admin: true },
    );
    await eventually(async () => expect(await t.names(Event)).not.toEqual([]));
    const shown = JSON.stringify([operator.logs, await t.status(), await t.cluster.client.list(Event, t)]);
    expect(shown).toContain('Cannot');
    expect(shown).not.toMatch(new RegExp(`hunter|${btoa('hunter2')}`));
  });
});
