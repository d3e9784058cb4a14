import { groupOf } from '../../kube/kind.js';
import type { AnyObject } from '../../kube/object.js';
import type { KubernetesSpec } from '../../topology/topology.js';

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
    paused?: boolean;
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

/** Counts the Pods that a scale-down has yet to remove. */
function surplus({ spec: { replicas = 1 }, status }: Workload): string | undefined {
  const extra = (status.replicas ?? 0) - replicas;
  return extra > 0 ? `${extra} surplus replicas are still running` : undefined;
}

/** Says what a rollout waits for, if no controller is going to move it on. */
function stalled(progress: string | undefined, { spec }: Workload): string | undefined {
  if (progress && spec.paused) return `${progress}, and it is paused`;
  const manual = progress && spec.updateStrategy?.type === 'OnDelete';
  return manual ? `${progress}, and with OnDelete the old Pods have to be deleted` : progress;
}

function replicaSet(workload: Workload): Readiness {
  const { spec, status, observed } = workload;
  if (!observed) return unobserved;
  return surplus(workload) ?? count(status.availableReplicas, spec.replicas ?? 1, 'replicas are available') ?? true;
}

const rules: Record<string, (object: Workload) => Readiness> = {
  'apps/Deployment': (workload) => {
    const { spec, status, observed, condition } = workload;
    const { replicas = 1 } = spec;
    if (!observed) return unobserved;
    const progress = condition('Progressing');
    if (progress?.reason === 'ProgressDeadlineExceeded') return { failed: explain(progress, '') };
    const old = (status.replicas ?? 0) - (status.updatedReplicas ?? 0);
    const rollout =
      count(status.updatedReplicas, replicas, 'replicas are updated') ??
      (old > 0 ? `${old} old replicas are still running` : undefined);
    return (
      stalled(rollout, workload) ??
      surplus(workload) ??
      count(status.availableReplicas, replicas, 'replicas are available') ??
      true
    );
  },
  // The revisions in its status are no guide: with OnDelete, `currentRevision` may never catch up.
  'apps/StatefulSet': (workload) => {
    const { spec, status, observed } = workload;
    const { replicas = 1, updateStrategy } = spec;
    if (!observed) return unobserved;
    const rolled = replicas - (updateStrategy?.rollingUpdate?.partition ?? 0);
    return (
      stalled(count(status.updatedReplicas, rolled, 'replicas are updated'), workload) ??
      surplus(workload) ??
      count(status.availableReplicas, replicas, 'replicas are available') ??
      true
    );
  },
  'apps/DaemonSet': (workload) => {
    const { status, observed } = workload;
    if (!observed) return unobserved;
    const nodes = status.desiredNumberScheduled ?? 0;
    return (
      stalled(count(status.updatedNumberScheduled, nodes, 'Pods are updated'), workload) ??
      count(status.numberAvailable, nodes, 'Pods are available') ??
      true
    );
  },
  'apps/ReplicaSet': replicaSet,
  '/ReplicationController': replicaSet,
  'batch/Job': ({ condition }) => {
    if (condition('Failed')?.status === 'True') return { failed: explain(condition('Failed'), 'it has failed') };
    return condition('Complete')?.status === 'True' || 'it has not completed';
  },
  '/Pod': ({ status, observed, condition }) => {
    if (status.phase === 'Failed') return { failed: status.message || 'it has failed' };
    if (status.phase === 'Succeeded') return true;
    // Only newer kubelets say which generation they have seen.
    if (status.observedGeneration !== undefined && !observed) return unobserved;
    if (condition('Ready')?.status === 'True') return true;
    return explain(condition('Ready'), `it is ${status.phase ?? 'Pending'}`);
  },
  // A claim may stay Pending until a Pod uses it, and that Pod may depend on the claim.
  '/PersistentVolumeClaim': ({ status }) => status.phase !== 'Lost' || { failed: 'its volume is lost' },
  '/PersistentVolume': ({ status }) => status.phase !== 'Failed' || { failed: status.message || 'it has failed' },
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
