// This file is yours: crdsmith wrote it once, and never touches it again.
import { Reconciler, type Live, type Result } from 'crdsmith';
import type { StreamJob, StreamJobContext, StreamJobModel } from './model.gen.js';

export class StreamJobReconciler extends Reconciler<StreamJobModel> {
  async reconcile(_job: Live<StreamJob>, context: StreamJobContext): Promise<Result<StreamJob>> {
    await context.workflow();
    return { status: { endpoint: context.get('cluster')?.status?.endpoint } };
  }
}
