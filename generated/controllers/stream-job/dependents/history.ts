// This file is yours: crdsmith wrote it once, and never touches it again.
import { Dependent, type Desired, type Live } from 'crdsmith';
import type { ConfigMap, HistoryDependentContext, HistoryInputs, StreamJob, StreamJobModel } from '../model.gen.js';

export class HistoryDependent extends Dependent<StreamJobModel, 'history'> {
  async desired(
    job: Live<StreamJob>,
    _inputs: HistoryInputs,
    context: HistoryDependentContext,
  ): Promise<Desired<ConfigMap>> {
    const clusters = (await context.current())?.data?.clusters?.split(',') ?? [];
    if (clusters.at(-1) !== job.spec.clusterName) clusters.push(job.spec.clusterName);
    return { data: { clusters: clusters.join(',') } };
  }
}
