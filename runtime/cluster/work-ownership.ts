/** Whether this replica has come to own work that it did not, or has stopped owning some. */
export type OwnershipChange = 'gained' | 'lost';

/**
 * Says which primaries this replica may act on. Every write asks it at the moment that the request leaves: see
 * `Cluster.clientFor`. Leader election is its simplest form, in which a replica owns all or nothing.
 */
export interface WorkOwnership {
  /** Whether this replica may write on behalf of the primary with this namespace and name. */
  owns(key: string): boolean;
  /** Whether this replica owns any work, and so reconciles and runs the sources. */
  readonly leading: boolean;
  /** Hears of each change. `owns` can turn false before that, as in a process that was frozen. */
  onChange(listener: (change: OwnershipChange) => void): void;
}

/** The ownership of an operator that runs without leader election. */
export const soleOwnership: WorkOwnership = { owns: () => true, leading: true, onChange: () => undefined };
