/** How an operator is doing. */
export interface Health {
  /** Whether every cache is filled and every watch is running. A standby can be ready. */
  readonly ready: boolean;
  /** Whether this replica reconciles. */
  readonly leading: boolean;
  /** Why it is not ready. */
  readonly problems: readonly string[];
}
