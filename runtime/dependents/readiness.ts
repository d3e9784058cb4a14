import { groupOf } from '../api/kind.js';
import type { AnyObject } from '../api/object.js';
import type { KubernetesSpec } from '../model/topology.js';

/** Ready, not yet and why, or not without a change and why. */
export type Readiness = true | string | { readonly failed: string };

interface ReportedCondition {
  type?: string;
  status?: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
}

interface Workload {
  spec: {
    replicas?: number;
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  };
  status: {
    observedGeneration?: number;
    phase?: string;
    message?: string;
    replicas?: number;
    updatedReplicas?: number;
    availableReplicas?: number;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
  };
  /** Whether the status describes the current generation. */
  observed: boolean;
  condition: (type: string) => ReportedCondition | undefined;
}

const unobserved = 'its latest change has not been acted on yet';

function explain(condition: ReportedCondition | undefined, otherwise: string): string {
  return condition?.message || condition?.reason || otherwise;
}

function count(have: number | undefined, want: number, what: string): string | undefined {
  return (have ?? 0) < want ? `${have ?? 0} of ${want} ${what}` : undefined;
}

const rules: Record<string, (object: Workload) => Readiness> = {
  'apps/Deployment': ({ spec: { replicas = 1 }, status, observed, condition }) => {
    if (!observed) return unobserved;
    const progress = condition('Progressing');
    if (progress?.reason === 'ProgressDeadlineExceeded') return { failed: explain(progress, '') };
    const old = (status.replicas ?? 0) - (status.updatedReplicas ?? 0);
    return (
      count(status.updatedReplicas, replicas, 'replicas are updated') ??
      (old > 0 ? `${old} old replicas are still running` : undefined) ??
      count(status.availableReplicas, replicas, 'replicas are available') ??
      true
    );
  },
  'apps/StatefulSet': ({ spec: { replicas = 1, updateStrategy }, status, observed }) => {
    if (!observed) return unobserved;
    const rolled = updateStrategy?.type === 'OnDelete' ? 0 : replicas - (updateStrategy?.rollingUpdate?.partition ?? 0);
    return (
      count(status.updatedReplicas, rolled, 'replicas are updated') ??
      count(status.availableReplicas, replicas, 'replicas are available') ??
      true
    );
  },
  'apps/DaemonSet': ({ spec: { updateStrategy }, status, observed }) => {
    if (!observed) return unobserved;
    const nodes = status.desiredNumberScheduled ?? 0;
    return (
      count(status.updatedNumberScheduled, updateStrategy?.type === 'OnDelete' ? 0 : nodes, 'Pods are updated') ??
      count(status.numberAvailable, nodes, 'Pods are available') ??
      true
    );
  },
  'batch/Job': ({ condition }) => {
    if (condition('Failed')?.status === 'True') return { failed: explain(condition('Failed'), 'it has failed') };
    return condition('Complete')?.status === 'True' || 'it has not completed';
  },
  '/Pod': ({ status, condition }) => {
    if (status.phase === 'Failed') return { failed: status.message || 'it has failed' };
    if (status.phase === 'Succeeded' || condition('Ready')?.status === 'True') return true;
    return explain(condition('Ready'), `it is ${status.phase ?? 'Pending'}`);
  },
  'apiextensions.k8s.io/CustomResourceDefinition': ({ condition }) =>
    condition('Established')?.status === 'True' || 'it is not established',
};

/** Whether an object is ready, by the conventions of its kind. A kind that has none is ready once it exists. */
export function readinessOf(object: AnyObject, reports: KubernetesSpec['reports']): Readiness {
  const status = (object.status ?? {}) as Workload['status'] & { conditions?: unknown };
  const conditions = (Array.isArray(status.conditions) ? status.conditions : []) as ReportedCondition[];
  const condition = (type: string): ReportedCondition | undefined => conditions.find((x) => x.type === type);
  const generation = object.metadata.generation ?? 0;
  const rule = rules[`${groupOf(object)}/${object.kind}`];
  if (rule) {
    const observed = (status.observedGeneration ?? 0) >= generation;
    return rule({ spec: object.spec as Workload['spec'], status, observed, condition });
  }
  const ready = condition('Ready');
  if (!ready) return reports === 'Ready' || (reports && conditions.length === 0) ? 'it has not reported yet' : true;
  if ((ready.observedGeneration ?? status.observedGeneration ?? generation) < generation) return unobserved;
  return ready.status === 'True' || explain(ready, 'it is not ready');
}
