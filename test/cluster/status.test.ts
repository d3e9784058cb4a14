import { Service } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import type { Sketch } from './setup/define.js';
import { test } from './setup/scene.js';
import { Flat, Preset, Widget } from './setup/test-crds.js';

/** Returns whatever result the spec holds. */
const fromSpec: Sketch = { reconcile: ({ spec }) => JSON.parse(spec.value ?? '{}') };
const result = (value: object) => ({ value: JSON.stringify(value) });

describe.concurrent('status', () => {
  test('dropped fields go at any depth, and those of others stay', async ({ t }) => {
    await t.widget('w', result({ status: { a: 1, nested: { b: 2, c: 3 }, gone: { d: 4 } } }));
    const operator = await t.start(fromSpec);
    await operator.settled();
    await t.cluster.client.patchStatus(Widget, t.key('w'), { foreign: true });
    await t.edit(result({ status: { nested: { b: 2 } } }));
    await operator.settled();
    expect({ ...(await t.status()), conditions: undefined }).toEqual({
      nested: { b: 2 },
      foreign: true,
      observedGeneration: 2,
    });
    await t.edit(result({}));
    await operator.settled();
    expect(await t.status()).toMatchObject({ nested: { b: 2 }, observedGeneration: 3 });
    expect(await t.writesWhenIdle(operator)).toEqual([]);
  });

  test("conditions keep their transition time, others' survive, and the author's replace Ready and can be dropped", async ({
    t,
  }) => {
    const old = '2020-01-01T00:00:00Z';
    const condition = (type: string, status = 'True') => ({
      type,
      status,
      reason: 'Because',
      message: '',
      lastTransitionTime: old,
    });
    await t.widget('w', result({ conditions: [{ type: 'Extra', status: 'True', reason: 'Because' }] }));
    await t.cluster.client.patchStatus(Widget, t.key('w'), { conditions: [condition('Foreign'), condition('Ready')] });
    const operator = await t.start(fromSpec);
    await operator.settled();
    expect((await t.status())?.conditions).toMatchObject([
      condition('Foreign'),
      { type: 'Ready', reason: 'Reconciled', lastTransitionTime: old },
      { type: 'Extra' },
    ]);
    await t.edit(result({ conditions: [{ type: 'Ready', status: 'False', reason: 'Mine' }] }));
    await operator.settled();
    expect((await t.status())?.conditions).toMatchObject([
      condition('Foreign'),
      { reason: 'Mine', lastTransitionTime: expect.not.stringMatching(old) },
    ]);
  });

  test.for([Flat, Preset])('$kind is written once and then left alone', async (kind, { t }) => {
    await t.create(kind, 'w', { spec: result({ status: { a: 1 } }) });
    const operator = await t.start({ ...fromSpec, kind: kind.kind });
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect(t.proxy.writes).toHaveLength(1);
    expect(await t.status('w', kind)).toMatchObject({ a: 1, conditions: [{ status: 'True' }] });
  });

  test('a status that the schema refuses is reported in Ready', async ({ t }) => {
    await t.widget('w', result({ status: { number: 'text' } }));
    await t.start(fromSpec);
    await eventually(async () => expect((await t.ready())?.message).toMatch(/status\.number.*must be of type integer/));
  });

  test.for([undefined, true])('a built-in kind gets Ready only when asked (%s)', async (reportStatus, { t }) => {
    await t.create(Service, 's', { spec: { ports: [{ port: 80 }] } });
    const operator = await t.start({ kind: 'Service', reportStatus });
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect((await t.ready('s', Service))?.status).toBe(reportStatus && 'True');
  });
});
