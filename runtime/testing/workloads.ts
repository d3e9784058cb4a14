import { field, type Fields } from '../api/json.js';
import { describe, type AnyKind } from '../api/kind.js';
import type { AnyObject } from '../api/object.js';
import type { ApiClient } from '../client/api-client.js';
import { isStale } from '../client/errors.js';
import { readinessOf } from '../dependents/readiness.js';
import { DaemonSet, Deployment, Job, Pod, StatefulSet } from '../kinds/index.js';

const condition = (type: string): Fields => ({ type, status: 'True', lastTransitionTime: new Date().toISOString() });

function replicated({ spec, metadata }: AnyObject): Fields {
  const replicas = field(spec, 'replicas');
  return {
    observedGeneration: metadata.generation,
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicas,
    availableReplicas: replicas,
  };
}

/** What another operator would report of its resource. */
function reportedReady({ metadata: { generation: observedGeneration } }: AnyObject): Fields {
  return {
    observedGeneration,
    conditions: [{ ...condition('Ready'), reason: 'MarkedReady', message: '', observedGeneration }],
  };
}

const statuses = new Map<AnyKind, (object: AnyObject) => Fields>([
  [Deployment, (object) => ({ ...replicated(object), conditions: [condition('Available')] })],
  [StatefulSet, replicated],
  [DaemonSet, ({ metadata }) => ({ observedGeneration: metadata.generation })],
  [Pod, () => ({ phase: 'Running', conditions: [condition('Ready')] })],
  [
    Job,
    ({ spec }) => {
      const now = new Date().toISOString();
      const conditions = [condition('SuccessCriteriaMet'), condition('Complete')];
      return { startTime: now, completionTime: now, succeeded: field(spec, 'completions') ?? 1, conditions };
    },
  ],
]);

/** Writes the status that a cluster with nodes would reach to each workload that lacks it, and names those. */
export async function markWorkloadsReady(
  client: ApiClient,
  namespace: string | undefined,
  others: readonly AnyKind[] = [],
): Promise<string[]> {
  const marked = [...statuses, ...others.map((kind) => [kind, reportedReady] as const)].map(
    async ([kind, statusOf]) => {
      const objects = await client.list(kind, { namespace });
      const waiting = objects.filter(
        (x) => !x.metadata.deletionTimestamp && typeof readinessOf(x, 'Ready') === 'string',
      );
      const writes = waiting.map(async (object) => {
        const { metadata } = object;
        await client
          .patchStatusAt(kind, metadata, metadata.resourceVersion, statusOf(object))
          .catch((error: unknown) => {
            if (!isStale(error)) throw error;
          });
        return describe(kind, metadata);
      });
      return Promise.all(writes);
    },
  );
  return (await Promise.all(marked)).flat();
}
