import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Fields } from '../../runtime/kube/json.js';
import { largestField, storable } from '../../runtime/reconcile/status/status-values.js';

test('any JSON is stored as it is', () => {
  const property = fc.property(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 })), (status) => {
    const { json, faults } = storable(status, 'status');
    expect(JSON.stringify(json)).toBe(JSON.stringify(status));
    expect(faults).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});

test('each value that JSON cannot hold is named and left out, and its neighbours stay', () => {
  const leader: Fields = { name: 'db-0' };
  leader.follows = leader;
  const status = { leader, members: [{ name: 'db-1', lag: NaN }], bytes: 1n, probe: Promise.resolve() };
  expect(storable(status, 'status')).toEqual({
    json: { leader: { name: 'db-0' }, members: [{ name: 'db-1' }] },
    faults: [
      'status.leader.follows is a circular reference, which JSON cannot hold',
      'status.members[0].lag is NaN, which JSON cannot hold',
      'status.bytes is a BigInt, which JSON cannot hold',
      'status.probe is a Promise, which JSON cannot hold',
    ],
  });
});

test('a toJSON that throws is a fault, and not a crash', () => {
  const connection = {
    toJSON() {
      throw new Error('closed');
    },
  };
  expect(storable({ connection }, 'status').faults).toEqual([expect.stringContaining('closed')]);
});

test('the largest field is followed down while one part is most of it', () => {
  const text = 'x'.repeat(1000);
  expect(largestField({ phase: 'Up', backup: { id: 1, log: text } })).toBe('status.backup.log has 1002 bytes');
  expect(largestField({ phase: 'Up', logs: { a: text, b: text, c: text } })).toMatch(/^status\.logs has/);
});
