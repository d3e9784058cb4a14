import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Store } from '../../runtime/cache/store.js';
import { TermIndex } from '../../runtime/cache/term-index.js';
import type { AnyObject } from '../../runtime/kube/object.js';

interface Revision {
  key: string;
  object: AnyObject;
  deleted: boolean;
  /** Whether it matches the watch's selector. */
  matches: boolean;
}

const version = (object: AnyObject | undefined): number => Number(object?.metadata.resourceVersion ?? 0);

test('under any interleaving of writes, late responses, events and lists, reads see our writes and no ghost', () => {
  const key = fc.constantFrom('a', 'b');
  const step = fc.oneof(
    {
      weight: 4,
      arbitrary: fc.record({
        write: key,
        deleted: fc.boolean(),
        matches: fc.constantFrom(true, true, false),
        ours: fc.boolean(),
      }),
    },
    { weight: 3, arbitrary: fc.record({ respond: fc.nat() }) },
    { weight: 3, arbitrary: fc.constant({ event: true }) },
    { weight: 1, arbitrary: fc.constant({ list: true }) },
  );
  const property = fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
    const log: Revision[] = [];
    const announced = new Map<string, AnyObject | undefined>();
    const store = new Store((name, before, after) => {
      expect(version(before)).toBe(version(announced.get(name)));
      announced.set(name, after);
    });
    const stateAt = (end: number) =>
      new Map(
        [...new Map(log.slice(0, end).map((x) => [x.key, x])).values()]
          .filter((x) => !x.deleted && x.matches)
          .map((x) => [x.key, x.object]),
      );
    const responses: Revision[] = [];
    const floor = new Map<string, number>();
    const dead = new Set<string>();
    let read = 0;
    let listing: { begun: number; end: number } | undefined;
    const deliver = (): void => {
      const { key: name, object, deleted, matches } = log[read]!;
      const visible = !deleted && matches;
      if (visible || stateAt(read).has(name)) store.advance(name, object.metadata, visible ? object : undefined);
      read++;
    };
    const list = (): void => {
      if (!listing) return void (listing = { begun: store.beginList(), end: log.length });
      store.replace(stateAt(listing.end), String(listing.end), listing.begun);
      read = listing.end;
      listing = undefined;
    };
    for (const each of steps) {
      if ('write' in each) {
        const last = log.findLast((x) => x.key === each.write);
        const exists = last && !last.deleted;
        const metadata = {
          name: each.write,
          uid: exists ? last.object.metadata.uid : `u${log.length}`,
          resourceVersion: String(log.length + 1),
        };
        log.push({
          key: each.write,
          object: { apiVersion: 'v1', kind: 'K', metadata },
          deleted: !!exists && each.deleted,
          matches: each.matches,
        });
        if (each.ours) responses.push(log.at(-1)!);
      } else if ('respond' in each && responses.length > 0) {
        const [{ key: name, object, deleted, matches }] = responses.splice(each.respond % responses.length, 1) as [
          Revision,
        ];
        if (deleted) {
          store.observeDeletion(name, object.metadata.uid);
          dead.add(object.metadata.uid);
        } else {
          store.observe(name, object.metadata.resourceVersion, matches ? object : undefined);
          floor.set(name, Math.max(floor.get(name) ?? 0, version(object)));
        }
      } else if ('event' in each && !listing && read < log.length) deliver();
      else if ('list' in each) list();
      for (const name of ['a', 'b']) {
        const seen = store.get(name);
        const since = log.slice(Math.max(0, (floor.get(name) ?? 0) - 1)).filter((x) => x.key === name);
        if (seen) expect([version(seen) >= (floor.get(name) ?? 0), dead.has(seen.metadata.uid)]).toEqual([true, false]);
        else if (floor.has(name)) expect(since.some((x) => x.deleted || !x.matches)).toBe(true);
        expect(version(announced.get(name))).toBe(version(seen));
      }
    }
    if (listing) list();
    while (read < log.length) deliver();
    expect(new Map(store.entries())).toEqual(stateAt(log.length));
  });
  fc.assert(property, { seed: 2, numRuns: 2000 });
});

test('of two readings of one version the one that was asked for later counts, as soon as it is in', () => {
  const metadata = { name: 'a', uid: 'u', resourceVersion: '5' };
  const reading = (spec: string): AnyObject => ({ apiVersion: 'v1', kind: 'K', metadata, spec });
  const announced: unknown[] = [];
  const store = new Store((_, __, after) => announced.push(after?.spec));
  store.advance('a', metadata, reading('pruned'));
  const sent = performance.now() - 1;
  const begun = store.beginList();
  store.revise('a', reading('read'), sent);
  store.revise('a', reading('slow'), sent - 1);
  store.replace(new Map([['a', reading('listed')]]), '9', begun);
  store.revise('a', reading('slow'), sent);
  store.revise('a', reading('listed'), performance.now());
  store.replace(new Map([['a', reading('listed')]]), '9', store.beginList());
  expect(announced).toEqual(['pruned', 'read', 'listed']);
});

test('a term index agrees with a scan', () => {
  const name = fc.constantFrom('a', 'b', 'c');
  const property = fc.property(fc.array(fc.tuple(name, fc.uniqueArray(name))), (updates) => {
    const index = new TermIndex();
    for (const [key, terms] of updates) index.set(key, terms);
    for (const term of ['a', 'b', 'c']) {
      const expected = [...new Map(updates)].filter(([, terms]) => terms.includes(term as 'a')).map(([key]) => key);
      expect([index.keys(term).sort(), index.has(term)]).toEqual([expected.sort(), expected.length > 0]);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});
