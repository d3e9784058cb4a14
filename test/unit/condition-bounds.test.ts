import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Schema } from '../../generator/input/crd.js';
import { statusSpecOf } from '../../generator/project/status-spec.js';
import { fitCondition, fits } from '../../runtime/topology/condition-bounds.js';

const now = '2024-05-06T07:08:09Z';
const ready = { type: 'Ready', status: 'True', reason: 'Reconciled' } as const;

test('length is counted in code points, as the server counts it', () => {
  expect(fits('😀😀', { maxLength: 2 })).toBe(true);
  expect(fits('😀', { minLength: 2 })).toBe(false);
});

test('a long message is cut though the schema has no bound, and never inside a character', () => {
  const { message } = fitCondition({ ...ready, message: `x${'😀'.repeat(5000)}` }) as { message: string };
  expect(message).toHaveLength(2000);
  expect(message.isWellFormed()).toBe(true);
});

test('a message that must not be empty repeats the reason', () => {
  const bounds = { message: { required: true, minLength: 1 } };
  expect(fitCondition({ ...ready, message: '' }, bounds).message).toBe('Reconciled');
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
