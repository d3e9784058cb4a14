import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isFields, type Fields } from '../../runtime/kube/json.js';
import { changesBetween, jsonPatchOf, mergePatchOf } from '../../runtime/reconcile/status/status-patch.js';
import { shop } from './fixtures/shop.js';

/** RFC 7386. */
function mergePatched(target: unknown, patch: unknown): unknown {
  if (!isFields(patch)) return patch;
  const result = { ...(isFields(target) ? target : {}) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = mergePatched(result[key], value);
  }
  return result;
}

const { status } = fc.letrec<{ status: Fields; value: unknown }>((tie) => ({
  status: fc.dictionary(fc.constantFrom('phase', 'members', 'a/b', 'backup'), tie('value'), { noNullPrototype: true }),
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(0, 1, '', 'Up', false),
    fc.array(fc.nat(1), { maxLength: 2 }),
    tie('status'),
  ),
}));

test('the merge patch turns any status that is all ours into the wanted one, and then nothing is left to write', () => {
  const property = fc.property(status, status, (live, wanted) => {
    const result = mergePatched(live, mergePatchOf(changesBetween(live, wanted, 'all', undefined))) as Fields;
    expect(result).toEqual(wanted);
    expect(changesBetween(result, wanted, 'all', undefined)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('nothing is removed from a status of which we own nothing', () => {
  const property = fc.property(status, status, (live, wanted) => {
    expect(changesBetween(live, wanted, [], undefined).filter(({ value }) => value === undefined)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("in a map that two controllers write, ours are removed under any of our names, and the other's stay", () => {
  const live = { members: { 'db-0': 'Up', 'db-1': 'Up', 'db-2': 'Up', arbiter: 'Up' } };
  const owned = [{ 'f:members': { '.': {}, 'f:db-0': {}, 'f:db-1': {} } }, { 'f:members': { 'f:db-2': {} } }];
  expect(mergePatchOf(changesBetween(live, { members: { 'db-0': 'Up' } }, owned, undefined))).toEqual({
    members: { 'db-1': null, 'db-2': null },
  });
});

test('an object that we own whole loses every field that is left out', () => {
  const live = { leader: { name: 'db-0', since: 'noon' } };
  expect(changesBetween(live, { leader: { name: 'db-0' } }, [{ 'f:leader': {} }], undefined)).toEqual([
    { path: ['leader', 'since'], value: undefined },
  ]);
});

test('a JSON patch holds for one version, makes the status if there is none, and escapes keys', () => {
  expect(jsonPatchOf([{ path: ['example.com/a~b'], value: null }], shop)).toEqual([
    { op: 'replace', path: '/metadata/resourceVersion', value: shop.metadata.resourceVersion },
    { op: 'add', path: '/status', value: {} },
    { op: 'add', path: '/status/example.com~1a~0b', value: null },
  ]);
});
