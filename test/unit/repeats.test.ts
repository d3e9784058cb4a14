import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import type { Logger } from '../../runtime/telemetry/log.js';
import { RepeatLog } from '../../runtime/telemetry/repeats.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function recorded(): { repeats: RepeatLog; lines: { msg: string; repeats?: number }[] } {
  const lines: { msg: string }[] = [];
  const error = (fields: object, msg: string): void => void lines.push({ ...fields, msg });
  return { repeats: new RepeatLog({ error } as Logger), lines };
}

test('a thousand primaries that fail alike take six lines a minute, and hide no other failure', () => {
  const { repeats, lines } = recorded();
  for (let i = 0; i < 7000; i++)
    repeats.write('error', { object: `shop/db-${i % 1000}` }, `Cannot reach db-${i % 1000}-main, request ${i}`);
  repeats.write('error', { object: 'shop/other' }, 'The disk is full');
  expect(lines.map(({ msg }) => msg).slice(5)).toEqual(['The disk is full']);
  vi.advanceTimersByTime(60_000);
  expect(lines.slice(6)).toMatchObject([
    { repeats: 6995, objects: 1000, msg: expect.stringContaining('Cannot reach') },
  ]);
  expect(vi.getTimerCount()).toBe(0);
  repeats.write('error', { object: 'shop/db-9' }, 'Cannot reach db-9-main');
  expect(lines).toHaveLength(8);
});

test('messages that have nothing in common are bounded too, and each is counted', () => {
  const { repeats, lines } = recorded();
  for (let i = 1; i <= 400; i++) repeats.write('error', { object: 'w' }, 'x'.repeat(i));
  repeats.flush();
  expect(lines).toHaveLength(26);
  expect(lines.reduce((sum, line) => sum + (line.repeats ?? 1), 0)).toBe(400);
});
