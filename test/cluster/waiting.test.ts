import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { annotate } from './setup/rollout.js';
import { test, type Scene } from './setup/scene.js';

const condition = async (t: Scene, wanted: string) =>
  (await t.status())?.conditions?.find(({ type }) => type === wanted);

describe.concurrent('a reconcile that returns waiting', () => {
  test('turns Ready False without an error or a retry, and still has its status written', async ({ t }) => {
    await t.widget('w', { value: 'the licence' });
    const operator = await t.start({ reconcile: ({ spec }) => ({ waiting: spec.value, status: { seen: true } }) });
    await operator.settled();
    expect(await t.status()).toMatchObject({ seen: true });
    expect(await t.ready()).toMatchObject({ status: 'False', reason: 'Waiting', message: 'the licence' });
    expect(operator.failures).toEqual([]);
    expect(operator.reconciles).toBe(1);
    await t.edit({ value: null });
    await eventually(async () => expect(await t.ready()).toMatchObject({ status: 'True' }));
  });

  test('explains a skipped workflow, but does not hide a dependent that has failed', async ({ t }) => {
    await t.widget('w', { value: 'skip' });
    await t.start({
      dependents: { map: { kind: 'ConfigMap', desired: () => Promise.reject(new Error('no data')) } },
      async reconcile({ spec }, context) {
        if (spec.value !== 'skip') await context.workflow();
        return { waiting: 'the licence' };
      },
    });
    await t.says('the licence');
    await t.edit({ value: 'run' });
    await t.says('map: no data');
  });

  test('does not make a restarted operator forget a dependent that was blocked', async ({ t }) => {
    await t.widget('w', { value: 'run' });
    const operator = await t.start({
      references: { theme: { kind: 'ConfigMap', map: () => ({ name: 'missing' }) } },
      dependents: {
        made: { kind: 'ConfigMap', desired: () => ({}) },
        blocked: { kind: 'ConfigMap', dependsOn: ['theme'], desired: () => ({}) },
      },
      reconcile: async ({ spec }, context) =>
        spec.value ? context.workflow().then(() => ({ waiting: 'the licence' })) : {},
    });
    await t.says('the licence; blocked: needs theme');
    await operator.stop();
    await t.edit({ value: null });
    await operator.start();
    await operator.settled();
    expect(await t.ready()).toMatchObject({ status: 'False', reason: 'DependentBlocked' });
  });
});

describe.concurrent('a paused primary', () => {
  test('says so once, and has neither Ready nor an edit counted as seen', async ({ t }) => {
    await t.widget();
    const operator = await t.start({});
    await operator.settled();
    const ready = await t.ready();
    await annotate(t, 'crdsmith/paused', 'true');
    await t.edit({ value: 'edited' });
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect(await condition(t, 'Paused')).toMatchObject({ status: 'True', reason: 'PausedByAnnotation' });
    expect(await t.ready()).toEqual(ready);
    expect(await t.status()).toMatchObject({ observedGeneration: 1 });
    await annotate(t, 'crdsmith/paused', null);
    await operator.settled();
    expect(await condition(t, 'Paused')).toBeUndefined();
    expect(await t.status()).toMatchObject({ observedGeneration: 2 });
  });

  test("is not confused with an author's own conditions of the runtime's types", async ({ t }) => {
    const conditions = ['Paused', 'Stalled'].map((type) => ({ type, status: 'True', reason: 'Mine' }) as const);
    await t.widget('w', { value: 'report' });
    const operator = await t.start({ reconcile: ({ spec }) => (spec.value ? { conditions } : {}) });
    await operator.settled();
    await t.edit({ value: null });
    await operator.settled();
    for (const type of ['Paused', 'Stalled']) expect(await condition(t, type)).toMatchObject({ reason: 'Mine' });
  });
});
