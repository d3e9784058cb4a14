// What the run has done to the cluster, which is all that the oracle knows beside the cluster itself.
import type { Item, Plural } from './api.js';
import type { Addition } from './foreign-edits.js';

/** What has been done to one primary, from its creation or restore on. */
export interface Life {
  readonly plural: Plural;
  readonly name: string;
  readonly uid: string;
  /** Every spec that it has had, oldest first, and before a restore too. */
  readonly specs: Item['spec'][];
  deleted: boolean;
  /** Whether the workload deleted its Pod. */
  podKilled: boolean;
  /** The first Pod that was seen for it, or the restored one. */
  podUid?: string | undefined;
  /** Whether its Pod was left out of a restore. */
  podNotRestored?: boolean;
  /** The history in its backup. */
  restoredHistory?: string[];
}

export class Ledger {
  /** By uid. */
  readonly lives = new Map<string, Life>();
  /** By the uid of the object that they were added to. */
  readonly additions = new Map<string, Set<Addition>>();
  /** A job's objects that the operator made afresh while they were being restored. */
  readonly remade: string[] = [];
  /** How often each kind of thing was done. */
  readonly counts = new Map<string, number>();

  begin(plural: Plural, { metadata: { name, uid }, spec }: Item, past: Partial<Life> = {}): void {
    this.lives.set(uid, { specs: [spec], ...past, plural, name, uid, deleted: false, podKilled: false });
  }

  count(what: string): void {
    this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
  }
}
