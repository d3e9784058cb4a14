import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Schema } from '../../generator/input/crd.js';
import { statusSpecOf } from '../../generator/project/status-spec.js';
import type { Fields } from '../../runtime/kube/json.js';
import type { AnyObject } from '../../runtime/kube/object.js';
import { jsonPatchOf, mergePatchOf, storesNull } from '../../runtime/reconcile/status/status-patch.js';
import { statusUpdate, type Report } from '../../runtime/reconcile/status/status-update.js';
import { fitCondition, fits } from '../../runtime/topology/condition-bounds.js';
import type { StatusSpec } from '../../runtime/topology/topology.js';

const now = '2024-05-06T07:08:09Z';
const ready = { type: 'Ready', status: 'True', reason: 'Reconciled' } as const;
const withConditions: StatusSpec = { ready: true, conditionFields: ['reason', 'message', 'lastTransitionTime'] };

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

  test.for([
    ['reason', 'not ready!', { pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$' }, 'NotReady'],
    ['reason', 'NotReady', { enum: ['NOT_READY'] }, 'NOT_READY'],
    ['reason', 'Other', { enum: ['Known'] }, 'Other'],
    ['status', 'True', { enum: ['true', 'false'] }, 'true'],
    ['message', 'é\n', { pattern: '^[ -~]+$', required: true }, '? '],
    ['message', 'free text', { enum: ['fixed'] }, undefined],
    ['message', 'text', { pattern: '^[[:alpha:]]+$' }, 'text'],
    ['message', `${'word'.repeat(20)}!`, { pattern: '^(\\w+ ?)*$' }, 'word'.repeat(20)],
    ['lastTransitionTime', now, { pattern: '\\.\\d{3}Z$' }, '2024-05-06T07:08:09.000Z'],
  ] as const)('%s %j under %j is %j', ([name, text, bounds, expected]) => {
    expect(fitCondition({ ...ready, [name]: text }, { [name]: bounds })[name]).toBe(expected);
  });

  test('any message can be made to fit any lengths', () => {
    const property = fc.property(fc.string({ unit: 'binary' }), fc.nat(20), fc.nat(20), (message, minLength, more) => {
      const bounds = { required: true, minLength, maxLength: minLength + more };
      const fitted = fitCondition({ ...ready, message }, { message: bounds }).message as string;
      return fits(fitted, bounds) && fitted.isWellFormed();
    });
    fc.assert(property, { seed: 1 });
  });

  test.for([
    [{ type: { pattern: '^[a-z]+$' } }, undefined],
    [{ status: { enum: ['Yes', 'No'] } }, undefined],
    [{ reason: { pattern: '^\\d+$' } }, undefined],
    [{ reason: { pattern: '^[a-z_]+$' }, message: { minLength: 1 } }, true],
  ] as const)('the runtime keeps Ready only where it can word it (%j)', ([bounds, expected]) => {
    const fields = ['type', 'status', 'reason', 'message'].map((key) => [
      key,
      { type: 'string', ...(bounds as Record<string, object>)[key] },
    ]);
    const conditions = { type: 'array', items: { type: 'object', properties: Object.fromEntries(fields) } };
    const schema: Schema = { properties: { status: { properties: { conditions } } } };
    const version = { name: 'v1', storage: true, deprecation: undefined, statusSubresource: true, schema };
    const kind = { apiVersion: 'a.example.com/v1', kind: 'A', plural: 'as', namespaced: true, version };
    expect(statusSpecOf(kind, true)?.ready).toBe(expected);
  });
});
