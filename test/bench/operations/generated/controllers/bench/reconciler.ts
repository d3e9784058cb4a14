import { Reconciler, type Live, type Result } from 'crdsmith';
import type { Bench, BenchContext, BenchModel } from './model.gen.js';

/** Runs as many steps as the spec says, and then waits for ever, with a check every two seconds. */
export class BenchReconciler extends Reconciler<BenchModel> {
  async reconcile({ spec }: Live<Bench>, context: BenchContext): Promise<Result<Bench>> {
    const { state } = await context.operation('bench', { key: Number(spec.value) }, async (op) => {
      for (let i = 0; i < op.key; i++) await op.step(`step ${i}`, () => i);
      await op.until('never', () => false, { every: 2000 });
    });
    return { status: { value: state } };
  }
}
