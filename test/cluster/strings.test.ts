import { ConfigMap } from 'crdsmith/kinds';
import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { test, type Scene } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';

const awkward = [
  ...'\0\t\n\r\x1b\x7f\x80\x85\x9f\xa0\u2028\u2029\ufeff\ufffd\ufffe\uffff😀\u{10ffff}"\\/ :#?',
  ...['\ud800', '\udfff', '\\ud800', '---', '...', '<<', 'null', '~', 'yes', '1e3', '2024-01-01'],
];
const unit = fc.oneof(fc.constantFrom(...awkward), fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }));
const text = fc.oneof(
  { weight: 10, arbitrary: fc.string({ unit, maxLength: 6 }) },
  { weight: 1, arbitrary: fc.tuple(unit, fc.integer({ min: 100, max: 1100 })).map(([x, count]) => x.repeat(count)) },
);
const number = fc.oneof(
  fc.maxSafeInteger(),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0),
  fc.constantFrom(1e6, 2 ** 31, 2 ** 53, 2 ** 63, -(2 ** 63), 2 ** 64, 1e20, 1e21, 1e-7),
);

async function applied(t: Scene, spec: Record<string, unknown>): Promise<unknown> {
  await t.cluster.client.apply(Widget, { metadata: t.key('w'), spec });
  const stored = await t.get(Widget, 'w');
  await t.delete(Widget, 'w');
  return stored?.spec;
}

describe.concurrent('an apply', () => {
  test('stores every string, key and number as given, and half a surrogate pair as any write does', async ({ t }) => {
    const key = text.map((x) => x.toWellFormed());
    const entries = fc.uniqueArray(fc.tuple(key, fc.oneof(text, number, fc.array(text))), {
      selector: ([name]) => name,
      minLength: 1,
    });
    const property = fc.asyncProperty(entries, async (all) => {
      const spec = { nested: [Object.fromEntries(all)], ...Object.fromEntries(all) };
      const expected = JSON.parse(JSON.stringify(spec), (_, x) => (typeof x === 'string' ? x.toWellFormed() : x));
      expect(await applied(t, spec)).toEqual(expected);
    });
    await fc.assert(property, { seed: 17, numRuns: 120 });
  });

  test('keeps every character of the first plane, and some of each other', async ({ t }) => {
    const codes = Array.from({ length: 0x110000 }, (_, code) => code).filter((x) => x < 0x10000 || x % 0x1000 > 0xffc);
    const all = codes.map((code) => String.fromCodePoint(code)).filter((x) => x.isWellFormed());
    const data = { all: all.join(' ') };
    const stored = await t.cluster.client.apply(ConfigMap, { metadata: t.key('c'), data });
    expect(stored.data?.all === data.all).toBe(true);
  });
});
