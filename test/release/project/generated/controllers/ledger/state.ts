// This file is yours: crdsmith wrote it once, and never touches it again.

/** What `context.state` holds for each Ledger. It is stored as JSON, so later versions must read earlier ones. */
export interface LedgerState {
  note?: string;
}
