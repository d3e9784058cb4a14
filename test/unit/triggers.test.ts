import { describe, expect, test } from 'vitest';
import { passes, summaryOf } from '../../runtime/controller/triggers.js';
import type { AnyObject } from '../../runtime/kube/object.js';

function widget(resourceVersion: string, generation: number | undefined, fields: object): AnyObject {
  const metadata = { name: 'w', uid: 'u', resourceVersion, generation };
  return { apiVersion: 'test.example.com/v1', kind: 'Widget', metadata, spec: { a: 1 }, ...fields };
}

describe('a filter that refuses everything', () => {
  test.for([
    ['lets a new field at the same version through', 1, widget('5', 1, { spec: { a: 1, b: 2 } }), true],
    ['lets a status default at the same version through', 1, widget('5', 1, { status: { phase: 'New' } }), true],
    ['lets a new field at the same generation through', 1, widget('6', 1, { spec: { a: 1, b: 2 } }), true],
    ['stops a status write', 1, widget('6', 1, { status: { phase: 'Done' } }), false],
    ['stops an edit', 1, widget('6', 2, { spec: { a: 2 } }), false],
    ['stops an edit of a kind without generations', undefined, widget('6', undefined, { spec: { a: 2 } }), false],
  ] as const)('%s', ([, generation, after, expected]) => {
    const change = { key: 'w', before: widget('5', generation, {}), after, initial: false };
    expect(passes(change, [() => false])).toBe(expected);
  });
});

test('a trigger names what changed, and holds nothing of the objects', () => {
  const [before, after] = ['x', 'y'].map((x, i) => widget(`${i}`, undefined, { data: { page: x.repeat(100_000) } }));
  const summary = summaryOf({ key: 'w', before, after, initial: false });
  expect(summary.note).toEqual({ cause: 'updated', object: 'Widget w', fields: ['data.page'] });
  expect(JSON.stringify(summary).length).toBeLessThan(300);
});
