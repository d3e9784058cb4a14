import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Fields } from '../../runtime/kube/json.js';
import type { AnyObject } from '../../runtime/kube/object.js';
import { jsonPatchOf, mergePatchOf, storesNull } from '../../runtime/reconcile/status/status-patch.js';
import { statusUpdate, type Report } from '../../runtime/reconcile/status/status-update.js';
import type { StatusSpec } from '../../runtime/topology/topology.js';

const now = '2024-05-06T07:08:09Z';
const ready = { type: 'Ready', status: 'True', reason: 'Reconciled' } as const;
const withConditions: StatusSpec = { ready: true, conditionFields: ['reason', 'message', 'lastTransitionTime'] };
const standard: StatusSpec = {
  ready: true,
  conditionFields: [...withConditions.conditionFields!, 'observedGeneration'],
};
const earlier = '2024-01-01T00:00:00Z';

const asStored = (condition: Fields): Fields => ({
  ...condition,
  message: '',
  observedGeneration: 3,
  lastTransitionTime: earlier,
});

function objectWith(status: Fields | undefined, owned: Fields = {}): AnyObject {
  const managedFields = [{ manager: 'us', fieldsV1: { 'f:status': owned } }];
  const metadata = { name: 'w', uid: 'u', resourceVersion: '7', generation: 3, managedFields };
  return { apiVersion: 'test.example.com/v1', kind: 'Widget', metadata, status };
}

function update(seen: AnyObject, report: object, spec: StatusSpec = {}) {
  return statusUpdate(seen, { seen, ready, complete: true, ...report } as Report, spec, ['us'], new Date(now));
}

const patch = (...args: Parameters<typeof update>) => mergePatchOf(update(...args).changes);

describe('fields', () => {
  test('ours that are left out are removed, and those of others stay', () => {
    const live = objectWith({ a: 1, b: { c: 2, d: 3 }, foreign: 4 }, { 'f:a': {}, 'f:b': { 'f:c': {} } });
    expect(patch(live, { status: { b: {} } })).toEqual({ a: null, b: { c: null } });
    expect(patch(live, { status: { b: {} }, complete: false })).toEqual({});
  });

  test('observedGeneration is that of the primary as it was reconciled, not as it is now', () => {
    const seen = objectWith(undefined);
    const edited = { ...seen, metadata: { ...seen.metadata, generation: 4 } };
    expect(patch(edited, { seen }, { observedGeneration: true })).toEqual({ observedGeneration: 3 });
  });

  test('a default that the server filled in is not removed again', () => {
    const defaults = { properties: { members: { each: { properties: { role: { default: 'replica' } } } } } };
    const live = objectWith({ members: [{ name: 'db-0', role: 'replica' }] }, { 'f:members': {} });
    expect(patch(live, { status: { members: [{ name: 'db-0' }] } }, { defaults })).toEqual({});
  });

  test('nothing is written until the required ones are there', () => {
    const spec = { observedGeneration: true, required: ['phase'] };
    expect(patch(objectWith(undefined), {}, spec)).toEqual({});
    expect(patch(objectWith({ phase: null }), {}, spec)).toEqual({ observedGeneration: 3 });
  });

  test('a null is a value where it is allowed, and elsewhere a removal or the default', () => {
    const defaults = { properties: { a: { nullable: true, default: 1 }, c: { default: 5 } } };
    const live = objectWith({ a: 1, b: 2, c: 5 });
    const { changes } = update(live, { status: { a: null, b: null, c: null } }, { defaults });
    expect(storesNull(changes)).toBe(true);
    expect(jsonPatchOf(changes, live)).toEqual([
      { op: 'replace', path: '/metadata/resourceVersion', value: '7' },
      { op: 'add', path: '/status/a', value: null },
      { op: 'remove', path: '/status/b' },
    ]);
  });

  test('a null that the server has pruned from a list is not written again', () => {
    expect(patch(objectWith({ list: [{ a: 1 }] }), { status: { list: [{ a: 1, b: null }] } })).toEqual({});
  });

  test('a date, an object that is used twice and a key named __proto__ are data', () => {
    const shared = { n: 1 };
    const status = { at: new Date(0), a: shared, b: [shared], map: JSON.parse('{"__proto__":{"x":2}}') };
    const live = objectWith({ map: JSON.parse('{"__proto__":{"x":1}}') });
    expect(JSON.parse(JSON.stringify(patch(live, { status })))).toEqual(JSON.parse(JSON.stringify(status)));
  });

  test.for([
    [{ status: { a: [1, { b: Infinity }] } }, 'status.a[1].b is Infinity'],
    [{ status: { a: { b: 1 }, seen: new Set() } }, 'status.seen is a Set'],
    [{ status: { at: new Date(NaN) } }, 'status.at is an invalid Date'],
    [{ status: 'done' }, 'status must be an object'],
    [{ status: { conditions: {} } }, 'status.conditions must be a list'],
    [{ conditions: [{ ...ready, status: true }] }, 'conditions[0].status must be a string'],
    [{ conditions: [{ ...ready, message: 7 }] }, 'conditions[0].message must be a string'],
  ] as const)('what cannot be stored is named (%#)', ([report, message]) => {
    expect(() => update(objectWith(undefined), report, withConditions)).toThrow(message);
  });
});

describe('conditions', () => {
  test('are written as before when the generated code gives no bounds', () => {
    expect(patch(objectWith(undefined), {}, withConditions)).toEqual({
      conditions: [{ ...ready, message: '', lastTransitionTime: now }],
    });
  });

  test("in a full list Ready displaces one of ours, and never another's", () => {
    const [own, foreign] = ['Own', 'Foreign'].map((type) => ({ ...ready, type }));
    const live = objectWith({ conditions: [own, foreign] });
    const spec = { ...withConditions, maxConditions: 2 };
    expect(update(live, { conditions: [own] }, spec).crowdedOut).toEqual(['Own']);
    expect(update(live, {}, spec)).toEqual({ changes: [], crowdedOut: ['Ready'] });
  });

  test('keep their time while their status stays, and take the generation that was reconciled', () => {
    const old = { ...ready, message: '', observedGeneration: 2, lastTransitionTime: earlier };
    const live = objectWith({ conditions: [old] });
    expect(patch(live, { ready: { ...ready, reason: 'Scaled' } }, standard)).toEqual({
      conditions: [{ ...old, reason: 'Scaled', observedGeneration: 3 }],
    });
    expect(patch(live, { ready: { ...ready, status: 'False' } }, standard)).toEqual({
      conditions: [{ ...old, status: 'False', observedGeneration: 3, lastTransitionTime: now }],
    });
  });

  test("of ours go when a complete list leaves them out, and another controller's stay in their place", () => {
    const [foreign, own] = ['Scheduled', 'Degraded'].map((type) => asStored({ ...ready, type }));
    const owned = { 'f:conditions': { 'k:{"type":"Degraded"}': { '.': {} }, 'k:{"type":"Ready"}': { '.': {} } } };
    const live = objectWith({ conditions: [foreign, own, asStored(ready)] }, owned);
    expect(patch(live, { conditions: [] }, standard)).toEqual({ conditions: [foreign, asStored(ready)] });
    expect(patch(live, { conditions: [], complete: false }, standard)).toEqual({});
    expect(patch(live, {}, standard)).toEqual({});
  });

  test("that a status carries over from the primary do not hide the runtime's new Ready", () => {
    const status = { conditions: [asStored({ ...ready, status: 'False' })] };
    expect(patch(objectWith(status), { status }, standard)).toMatchObject({ conditions: [ready] });
  });

  test("of the author replace the runtime's Ready", () => {
    const own = { type: 'Ready', status: 'False', reason: 'Migrating' };
    expect(patch(objectWith(undefined), { conditions: [own] }, standard)).toMatchObject({ conditions: [own] });
  });

  test('are refused for a kind whose schema has none', () => {
    expect(() => update(objectWith(undefined), { conditions: [ready] })).toThrow('no standard status.conditions');
  });

  test('that were stored are not written again, however they had to be reworded', () => {
    const spec = { ...standard, conditionBounds: { message: { maxLength: 20 }, reason: { pattern: '^[a-z_]+$' } } };
    const condition = fc.record({
      type: fc.constantFrom('Ready', 'Degraded', 'Progressing'),
      status: fc.constantFrom('True', 'False', 'Unknown'),
      reason: fc.constantFrom('NotReady', 'rolling out'),
      message: fc.string({ unit: 'binary', maxLength: 40 }),
    });
    const property = fc.property(fc.array(condition, { maxLength: 4 }), (conditions) => {
      const written = JSON.parse(JSON.stringify(patch(objectWith(undefined), { conditions }, spec)));
      expect(patch(objectWith(written), { conditions }, spec)).toEqual({});
    });
    fc.assert(property, { seed: 1 });
  });
});
