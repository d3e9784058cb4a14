import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Cache, Change } from '../../runtime/cache/cache.js';
import { Node } from '../../runtime/kinds/index.js';
import type { AnyObject } from '../../runtime/kube/object.js';
import { Referrers } from '../../runtime/relations/referrers.js';
import { createLogger } from '../../runtime/telemetry/log.js';

const objectOf = (name: string, names: string[] = []): AnyObject => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, uid: name, resourceVersion: '2' },
  names,
});

test("after any changes, a primary's referrers are the current objects that name it, in order", () => {
  const change = fc.tuple(
    fc.constantFrom(...'abcdefg'),
    fc.option(fc.array(fc.constantFrom('p', 'q')), { nil: undefined }),
  );
  const property = fc.property(fc.array(change, { maxLength: 40, size: 'max' }), (changes) => {
    let announce!: (change: Change) => void;
    const cache = {
      addIndexer: (listener: typeof announce) => (announce = listener),
      assertSynced: () => undefined,
    } as unknown as Cache;
    const mapper = (object: AnyObject) => (object.names as string[]).map((name) => ({ name }));
    const referrers = new Referrers({
      name: 'r',
      spec: { kind: Node },
      primaryKind: Node,
      mapper,
      cache,
      wake: () => undefined,
      log: createLogger('silent'),
    });
    const current = new Map<string, AnyObject | undefined>();
    for (const [key, names] of changes) {
      const after = names && objectOf(key, names);
      announce({ key, before: current.get(key), after, initial: false });
      current.set(key, after);
    }
    for (const primary of ['p', 'q']) {
      const expected = [...current.keys()]
        .sort()
        .map((key) => current.get(key))
        .filter((x) => (x?.names as string[] | undefined)?.includes(primary));
      expect(referrers.get(objectOf(primary))).toEqual(expected);
    }
  });
  fc.assert(property, { seed: 8, numRuns: 300 });
});
