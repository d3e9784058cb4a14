/** A series of times. Make one with {@link cron}. */
export interface Timetable {
  /** Tells timetables apart. When it changes, the schedule starts afresh from the present. */
  readonly id: string;
  /** The first time that is later than `after`, if there is one. */
  next(after: Date): Date | undefined;
}

/** What to do about a time that was missed. */
export interface ScheduleOptions {
  /**
   * A time is skipped if the operator gets to it more than this many milliseconds late.
   *
   * @defaultValue No limit
   */
  readonly maxDelay?: number;
}

/** How a schedule stands. Times are in UTC, such as `2030-01-31T03:00:00Z`. */
export interface ScheduleOutcome {
  /**
   * Whether a time has come. It is true in at most one reconcile for each time, so a crash right after that reconcile's
   * call loses the run. Where that matters, use `last`.
   */
  readonly due: boolean;
  /**
   * The latest time that has been due, if any has. It stays the same until the next one, so it makes a good `key` for an
   * operation, or a part of a Job's name.
   */
  readonly last: string | undefined;
  /** The next time, at which the primary will be reconciled. */
  readonly next: string | undefined;
}
