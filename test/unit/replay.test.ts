import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { whyNotRecordable } from '../../runtime/operations/recordable.js';
import { Replay, type CallResult } from '../../runtime/operations/replay.js';

const wait = async (): Promise<CallResult> => ({ state: 'suspended' });
const slowly = (seen: string[], name: string) => async (): Promise<CallResult> => {
  for (let i = 0; i < 3; i++) await tick();
  return { state: 'returned', value: seen.push(name) };
};

test('a wait reaches neither catch nor finally', async () => {
  const replay = new Replay();
  const seen: string[] = [];
  const result = await replay.run(async () => {
    try {
      await replay.call('a', wait);
    } catch {
      seen.push('catch');
    } finally {
      seen.push('finally');
    }
  });
  await tick();
  expect(result).toEqual({ state: 'suspended' });
  expect(seen).toEqual([]);
});

test('one branch goes on to its end while another waits', async () => {
  const replay = new Replay();
  const seen: string[] = [];
  const steps = () => replay.call('b', slowly(seen, 'b')).then(() => replay.call('c', slowly(seen, 'c')));
  expect(await replay.run(() => Promise.all([replay.call('a', wait), steps()]))).toEqual({ state: 'suspended' });
  expect(seen).toEqual(['b', 'c']);
});

test('when a step fails, no catch sees it, a step in progress ends first, and no further one starts', async () => {
  const replay = new Replay();
  const seen: string[] = [];
  const failing = () => replay.call('a', () => Promise.reject(new Error('no'))).catch(() => seen.push('catch'));
  const steps = () => replay.call('b', slowly(seen, 'b')).then(() => replay.call('c', slowly(seen, 'c')));
  await expect(replay.run(() => Promise.all([steps(), failing()]))).rejects.toThrow('no');
  expect(seen).toEqual(['b']);
  for (let i = 0; i < 5; i++) await tick();
  expect(seen).toEqual(['b']);
});

test('a branch that awaits something else while all others wait is reported, and does not run', async () => {
  const seen: string[] = [];
  const replay = new Replay((name) => seen.push(`late ${name}`));
  let resume!: () => void;
  const other = new Promise<void>((resolve) => (resume = resolve));
  await replay.run(() => Promise.all([replay.call('a', wait), other.then(() => replay.call('b', slowly(seen, 'b')))]));
  resume();
  for (let i = 0; i < 5; i++) await tick();
  expect(seen).toEqual(['late b']);
});

test.for<[unknown, string | undefined]>([
  [undefined, undefined],
  [{ a: [1, null, { b: undefined }], c: Object.create(null) }, undefined],
  [[undefined], 'it[0] is undefined'],
  [{ 'a.b': NaN }, 'it["a.b"] is NaN'],
  [{ a: Buffer.from('secret') }, 'it.a is an instance of Buffer'],
  [Symbol('a'), 'it is a symbol'],
])('a value that would not come back from JSON as it was is named (%#)', ([value, expected]) => {
  expect(whyNotRecordable(value, 'it')).toBe(expected && `${expected}, which JSON cannot hold`);
});
