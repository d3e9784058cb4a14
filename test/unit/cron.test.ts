import { cron, TerminalError, type Timetable } from 'crdsmith';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { latestBetween } from '../../runtime/operations/schedule.js';

function timesBetween(timetable: Timetable, after: Date, until: Date): string[] {
  const times: string[] = [];
  for (let at = timetable.next(after); at && at <= until && times.length < 5000; at = timetable.next(at))
    times.push(at.toISOString());
  return times;
}

test.for([
  ['61 * * * *', 'UTC', /minute/],
  ['* * * *', 'UTC', /5 or 6|five/],
  ['', 'UTC', /The cron line ""/],
  ['0 0 30 2 *', 'UTC', /no day fits it/],
  ['2030-01-01T00:00:00', 'UTC', /fields of their own/],
  ['CRON_TZ=Europe/Oslo 0 3 * * *', 'UTC', /time zone has to be given apart/],
  ['0 3 * * *', 'Europe/Atlantis', /Europe\/Atlantis is wrong/],
] as const)('the line "%s" in %s is refused with the cause', ([line, timeZone, cause]) => {
  expect(() => cron(line, { timeZone })).toThrow(TerminalError);
  expect(() => cron(line, { timeZone })).toThrow(cause);
});

test('a line as people type it is the same timetable', () => {
  expect(cron(' 0\t3  * * *\r\n', { timeZone: '' }).id).toBe(cron('0 3 * * *').id);
  expect(cron('0/20 3 * * mon').next(new Date('2030-01-07T03:05:00Z'))).toEqual(new Date('2030-01-07T03:20:00Z'));
});

test('a daily time comes once on the days when the clocks change', () => {
  const nightly = cron('30 2 * * *', { timeZone: 'Europe/Oslo' });
  expect(timesBetween(nightly, new Date('2030-03-30T12:00Z'), new Date('2030-03-31T12:00Z'))).toHaveLength(1);
  expect(timesBetween(nightly, new Date('2030-10-26T12:00Z'), new Date('2030-10-27T12:00Z'))).toHaveLength(1);
});

test('the next time is later than any moment, also in the hour that the clocks repeat', () => {
  for (const line of ['30 2 * * *', '*/20 * * * *']) {
    const timetable = cron(line, { timeZone: 'Europe/Oslo' });
    for (let minutes = 0; minutes < 180; minutes += 10) {
      const at = new Date(Date.parse('2030-10-26T23:30Z') + minutes * 60_000);
      expect(timetable.next(at)!.getTime(), `${line} at ${at.toISOString()}`).toBeGreaterThan(at.getTime());
    }
  }
});

test('the latest time that has passed is the last of them all', () => {
  const lines = fc.constantFrom('*/7 * * * *', '30 2 * * *', '0-5 3 * * SUN', '*/20 0 0 * * *', '@monthly');
  const zones = fc.constantFrom('UTC', 'Europe/Oslo');
  const property = fc.property(
    lines,
    zones,
    fc.nat(2 * 86_400_000),
    fc.nat(86_400_000),
    (line, timeZone, start, span) => {
      const timetable = cron(line, { timeZone });
      const after = new Date(Date.parse('2030-10-25T12:00Z') + start);
      const now = new Date(after.getTime() + span);
      expect(latestBetween(timetable, after, now)?.toISOString()).toBe(timesBetween(timetable, after, now).at(-1));
    },
  );
  fc.assert(property, { seed: 3, numRuns: 40 });
});

test('years of missed seconds cost a few dozen questions', () => {
  const everySecond = cron('* * * * * *');
  let asked = 0;
  const counted = { id: '', next: (after: Date) => (asked++, everySecond.next(after)) };
  expect(latestBetween(counted, new Date('2020-01-01T00:00:00Z'), new Date('2030-01-01T00:00:00.500Z'))).toEqual(
    new Date('2030-01-01T00:00:00Z'),
  );
  expect(asked).toBeLessThan(100);
});
