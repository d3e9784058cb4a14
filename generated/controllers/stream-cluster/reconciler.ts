// This file is yours: crdsmith wrote it once, and never touches it again.
import { Reconciler, type Live, type Result, type Unfinished } from 'crdsmith';
import type { StreamCluster, StreamClusterContext, StreamClusterModel } from './model.gen.js';

export class StreamClusterReconciler extends Reconciler<StreamClusterModel> {
  reconcile({ metadata, spec }: Live<StreamCluster>, context: StreamClusterContext): Result<StreamCluster> {
    const endpoint = `${metadata.name}.${metadata.namespace}:${spec.port}`;
    return { status: { endpoint, jobs: context.get('jobs').length } };
  }

  override cleanup(cluster: Live<StreamCluster>, context: StreamClusterContext): Unfinished<StreamCluster> | void {
    const jobs = context.get('jobs').length;
    if (jobs > 0) return { ...this.reconcile(cluster, context), waiting: `Jobs that still name this cluster: ${jobs}` };
  }
}
