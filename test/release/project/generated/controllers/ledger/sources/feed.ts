// This file is yours: crdsmith wrote it once, and never touches it again.
import { PerPrimaryPollingSource, type Live, type SourceContext } from 'crdsmith';
import type { Ledger, LedgerModel } from '../model.gen.js';

export class FeedSource extends PerPrimaryPollingSource<LedgerModel> {
  override readonly interval: number = 30_000;

  /** Return any JSON value. The Ledger is reconciled when it differs from the last. */
  async poll(primary: Live<Ledger>, context: SourceContext<LedgerModel>): Promise<unknown> {
    return primary.spec.message;
  }
}
