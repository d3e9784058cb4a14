import { Reconciler, type Live, type Result } from 'crdsmith';
import type { Hub, HubContext, HubModel } from './model.gen.js';

export class HubReconciler extends Reconciler<HubModel> {
  async reconcile(_hub: Live<Hub>, context: HubContext): Promise<Result<Hub>> {
    await context.workflow();
    return { status: { value: String(context.get('spokes').length) } };
  }
}
