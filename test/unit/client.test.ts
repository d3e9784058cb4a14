import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Pacer } from '../../runtime/cache/pacer.js';
import { environmentProxy } from '../../runtime/client/environment-proxy.js';
import { parseLargeJson } from '../../runtime/client/large-json.js';
import { ListSplitter } from '../../runtime/client/list-splitter.js';
import { matchesLabels, normalForm, type Requirement } from '../../runtime/kube/selector.js';
import { leaseNames } from '../../runtime/operator/election/lease-names.js';

test('a list is split into its items, wherever its chunks end', () => {
  const stringUnit = fc.constantFrom(...'"\\{}[],:aé😀');
  const object = fc.dictionary(fc.string({ unit: stringUnit }), fc.jsonValue({ maxDepth: 3, stringUnit }));
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  const property = fc.property(fc.array(object), object, fc.boolean(), sizes, (items, metadata, first, cuts) => {
    const whole = first ? { items, metadata } : { kind: '[', metadata, items };
    const bytes = Buffer.from(JSON.stringify(whole, undefined, cuts.length % 2));
    const received: unknown[] = [];
    const splitter = new ListSplitter((json) => received.push(JSON.parse(String(json))));
    for (let at = 0, i = 0; at < bytes.length; i++) splitter.write(bytes.subarray(at, (at += cuts[i % cuts.length]!)));
    const envelope = JSON.parse(splitter.end());
    expect(envelope.items).toEqual(items.map(() => 0));
    expect(JSON.stringify({ ...envelope, items: received })).toBe(JSON.stringify(whole));
  });
  fc.assert(property, { seed: 34, numRuns: 100 });
});

test('JSON reads the same when its long strings are decoded in pieces', () => {
  const value = fc.jsonValue({ maxDepth: 2, stringUnit: fc.constantFrom(...'"\\,}:<ud\n\0é€😀') });
  const escaped = fc.constantFrom(/</g, /[<\x7f-\uffff]/g);
  const property = fc.property(fc.array(value), escaped, fc.integer({ min: 1, max: 8 }), (values, pattern, long) => {
    const json = JSON.stringify(values).replace(pattern, (x) => `\\u${x.charCodeAt(0).toString(16).padStart(4, '0')}`);
    expect(parseLargeJson(Buffer.from(json), long)).toEqual(JSON.parse(json));
  });
  fc.assert(property, { seed: 35, numRuns: 500 });
  expect(() => parseLargeJson(Buffer.from('["never ends]'), 1)).toThrow(SyntaxError);
});

test('an item is handed over as soon as it is complete', () => {
  const received: string[] = [];
  new ListSplitter((json) => received.push(String(json))).write(Buffer.from('{"items":[{"a":1},{"b":'));
  expect(received).toEqual(['{"a":1}']);
});

test.for([
  ['https://api.example.com', 'other.com', true],
  ['https://api.example.com', 'ample.com', true],
  ['https://api.example.com', 'x, EXAMPLE.com', false],
  ['https://api.example.com', '*.example.com', false],
  ['https://example.com', '.example.com', true],
  ['https://api.example.com', 'example.com:443', false],
  ['https://api.example.com:6443', 'example.com:443', true],
  ['https://api.example.com', '*', false],
  ['https://10.1.2.3', '10.0.0.0/8', false],
  ['https://10.1.2.3', '10.0.0.0/16,2.3,10.0.0.0/99', true],
  ['https://[fd00::1]', 'fd00::/8', false],
  ['https://[fd00::1]:6443', '[fd00:0::1]:6443', false],
  ['https://localhost', '', false],
  ['https://[::1]', '', false],
  ['http://api.example.com', '', false],
] as const)('%s with NO_PROXY=%s goes through HTTPS_PROXY: %s', ([server, exempt, proxied]) => {
  const expected = proxied ? 'http://proxy:1' : undefined;
  expect(environmentProxy(server, { HTTPS_PROXY: 'proxy:1', no_proxy: exempt })).toBe(expected);
});

test('selectors that can match have one normal form exactly when they select the same', () => {
  const key = fc.constantFrom('a', 'b');
  const values = fc.array(fc.constantFrom('x', 'y'), { minLength: 1, maxLength: 2 });
  const clause = fc.oneof(
    fc.record({ key, operator: fc.constantFrom('In', 'NotIn'), values }),
    fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  );
  const states = [undefined, 'x', 'y', 'other'];
  const everyLabelling = states.flatMap((a) => states.map((b) => ({ ...(a && { a }), ...(b && { b }) })));
  const meaning = (clauses: Requirement[]) => everyLabelling.map((x) => Number(matchesLabels(clauses, x))).join('');
  const forms = new Map<string, Requirement[]>();
  const property = fc.property(fc.array(clause, { maxLength: 4 }), (clauses) => {
    const [form, selected] = [normalForm(clauses), meaning(clauses)];
    expect(meaning(form)).toBe(selected);
    if (selected.includes('1')) expect(form).toEqual(forms.get(selected) ?? form);
    forms.set(selected, form);
  });
  fc.assert(property, { seed: 31, numRuns: 2000 });
});

test('an operator without a shard, or with a Lease named for it, holds that one alone', () => {
  expect(leaseNames('op', undefined)).toEqual({ own: 'op', required: ['op'], possible: [] });
  expect(leaseNames('op', 'a=b', 'mine')).toEqual({ own: 'mine', required: ['mine'], possible: [] });
});

test('of a thousand watches only a few are being opened at a time, and all come to be open', async () => {
  const [pacer, { signal }] = [new Pacer(), new AbortController()];
  let [opening, peak] = [0, 0];
  const open = () =>
    new Promise<void>((opened) => {
      void pacer.run(signal, (underWay) => {
        peak = Math.max(peak, ++opening);
        setImmediate(() => (opening--, underWay(), opened()));
        return new Promise(() => undefined);
      });
    });
  await Promise.all(Array.from({ length: 1000 }, open));
  expect(peak).toBe(8);
});
