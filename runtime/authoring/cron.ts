import { Cron } from 'croner';
import { messageOf } from '../kube/errors.js';
import { TerminalError } from './outcome.js';
import type { Timetable } from './schedule.js';

/** How to read a cron line. */
export interface CronOptions {
  /**
   * The time zone of the line's hours and days, such as `Europe/Oslo`.
   *
   * @defaultValue `'UTC'`
   */
  readonly timeZone?: string | undefined;
}

/**
 * Reads a cron line, for {@link ReconcilerContext.schedule}. It has five fields as in a CronJob, or six with the seconds
 * first, or is a name such as `@daily`.
 *
 * @throws A {@link TerminalError} that says what is wrong, if the line or the time zone is, or no day ever fits the line.
 *
 * @example
 * ```ts
 * import { cron } from 'crdsmith';
 *
 * const weekdays = cron('30 2 * * MON-FRI', { timeZone: 'Europe/Oslo' });
 * context.log.info(`The next run is at ${weekdays.next(new Date())?.toISOString()}`);
 * ```
 */
export function cron(line: string, options: CronOptions = {}): Timetable {
  const timezone = options.timeZone?.trim() || 'UTC';
  const pattern = String(line).trim().replace(/\s+/g, ' ');
  try {
    if (pattern.length > 1000) throw new Error('it is longer than 1000 characters');
    if (/^(CRON_)?TZ=/.test(pattern)) throw new Error('the time zone has to be given apart from the line');
    // croner would take this for a single date.
    if (pattern.includes(':'))
      throw new Error('write the minute and the hour as fields of their own, as in "30 2 * * *"');
    const parsed = new Cron(pattern, { timezone, mode: '5-or-6-parts', sloppyRanges: true });
    if (!parsed.nextRun()) throw new Error('no day fits it');
    return { id: `${pattern} ${timezone}`, next: (after) => parsed.nextRun(after) ?? undefined };
  } catch (error) {
    const cause = messageOf(error)
      .replace(/^Cron\w+: /, '')
      .slice(0, 300);
    throw new TerminalError(
      `The cron line ${JSON.stringify(pattern.slice(0, 100))} in ${timezone.slice(0, 100)} is wrong: ${cause}`,
    );
  }
}
