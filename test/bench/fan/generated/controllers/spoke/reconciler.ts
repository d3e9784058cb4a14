import { Reconciler, type Live, type Result } from 'crdsmith';
import type { Spoke, SpokeContext, SpokeModel } from './model.gen.js';

export class SpokeReconciler extends Reconciler<SpokeModel> {
  async reconcile(_spoke: Live<Spoke>, context: SpokeContext): Promise<Result<Spoke>> {
    await context.workflow();
    return { status: { value: context.get('hub')?.spec.value } };
  }
}
