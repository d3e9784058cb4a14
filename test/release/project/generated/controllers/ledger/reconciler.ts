// This file is yours: crdsmith wrote it once, and never touches it again.
import { Reconciler, type Live, type Result } from 'crdsmith';
import type { Ledger, LedgerContext, LedgerModel } from './model.gen.js';

export class LedgerReconciler extends Reconciler<LedgerModel> {
  /**
   * Runs when a Ledger, or anything that operator.yaml relates to it, changes. Throw to be retried.
   * `npm run plan` calls it too: skip side effects of your own when `context.dryRun` is true.
   */
  async reconcile(primary: Live<Ledger>, context: LedgerContext): Promise<Result<Ledger>> {
    if (!(await context.state.get())) await context.state.set({ note: new Date().toISOString() });
    await context.workflow();
    return { status: { opened: (await context.state.get())?.note } };
  }
}
