import { badNumber } from '../authoring/numbers.js';
import { TerminalError } from '../authoring/outcome.js';
import type { ScheduleOptions, ScheduleOutcome, Timetable } from '../authoring/schedule.js';
import type { StateRun } from '../state/state-run.js';

/** Where the schedules lie among a state object's records. No dependent's name has a dot. */
export const schedulesName = 'crdsmith.schedules';

/** How far one schedule has got. */
interface ScheduleRecord {
  readonly timetable: string;
  /** No time up to this one will be due any more. */
  readonly after: string;
  readonly last?: string | undefined;
}

function textOf(time: Date): string {
  return time.toISOString().replace('.000Z', 'Z');
}

function isTime(value: unknown): boolean {
  return typeof value === 'string' && !Number.isNaN(Date.parse(value));
}

/** The latest time of a timetable that is after `after` and not after `now`. It halves the span, so a long one is cheap. */
export function latestBetween(timetable: Timetable, after: Date, now: Date): Date | undefined {
  const passed = (from: number): Date | undefined => {
    const next = timetable.next(new Date(from));
    return next && next.getTime() > from && next <= now ? next : undefined;
  };
  let latest = passed(after.getTime());
  // There is no time between `clear` and now.
  let clear = now.getTime();
  while (latest && passed(latest.getTime())) {
    const middle = Math.floor((latest.getTime() + clear) / 2);
    const later = passed(middle);
    if (later) latest = later;
    else if (middle < clear) clear = middle;
    else break;
  }
  return latest;
}

/** Answers `context.schedule`. A time is recorded before it is reported as due, so no other reconcile can report it too. */
export async function checkSchedule(
  run: StateRun,
  name: string,
  timetable: Timetable,
  { maxDelay = Infinity }: ScheduleOptions,
): Promise<ScheduleOutcome> {
  const wrong = badNumber(`maxDelay of the schedule ${name}`, maxDelay, { least: 0, unbounded: true });
  if (wrong) throw new TerminalError(wrong.message);
  const stored = (await run.state.records<ScheduleRecord>(schedulesName)).get(name);
  if (stored && !(isTime(stored.after) && (stored.last === undefined || isTime(stored.last))))
    throw new TerminalError(
      `The record of the schedule ${name} in the state object is damaged. Remove it to start afresh.`,
    );
  const now = new Date();
  let record = stored;
  let due = false;
  if (record?.timetable !== timetable.id) {
    // A new leader's clock may be behind the last one's.
    const after = record && new Date(record.after) > now ? record.after : textOf(now);
    record = { timetable: timetable.id, after, last: record?.last };
  } else {
    const time = latestBetween(timetable, new Date(record.after), now);
    due = !!time && now.getTime() - time.getTime() <= maxDelay;
    if (time) record = { ...record, after: textOf(time), last: due ? textOf(time) : record.last };
  }
  if (record !== stored) {
    // On an outdated record, a time that the last leader has reported would be due again.
    if (!(await run.state.isCurrent())) run.freshness.supersede();
    await run.state.record(schedulesName, name, record);
    if (!due && stored?.timetable === timetable.id) {
      const message = `The schedule ${name} skips ${record.after}, which is more than ${maxDelay / 1000} s ago`;
      run.effects.announce({ type: 'Warning', reason: 'ScheduleMissed', message });
    }
  }
  const next = timetable.next(new Date(Math.max(now.getTime(), Date.parse(record.after))));
  if (next) run.wakeWithin(Math.max(1, next.getTime() - Date.now()));
  return { due, last: record.last, next: next && textOf(next) };
}
