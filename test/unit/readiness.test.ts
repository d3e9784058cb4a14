import { expect, test } from 'vitest';
import { readinessOf } from '../../runtime/dependents/kubernetes/readiness.js';

const condition = (type: string, status = 'True', rest: object = {}) => ({ conditions: [{ type, status, ...rest }] });
const rolled = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2 };
const daemons = { observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 };
const onDelete = { updateStrategy: { type: 'OnDelete' } };
const byHand = ', and with OnDelete the old Pods have to be deleted';
const unobserved = 'its latest change has not been acted on yet';

/** The table gives `true` for ready, and a reason for waiting. */
function tagged(expected: true | string | { failed: string }) {
  if (expected === true) return { state: 'ready' };
  return typeof expected === 'string'
    ? { state: 'waiting', reason: expected }
    : { state: 'failed', reason: expected.failed };
}

test.for<[type: string, status: object | undefined, expected: true | string | { failed: string }, spec?: object]>([
  ['apps/v1 Deployment', rolled, true],
  ['apps/v1 Deployment', { ...rolled, observedGeneration: 1 }, unobserved],
  ['apps/v1 Deployment', { ...rolled, updatedReplicas: 1 }, '1 of 2 replicas are updated'],
  ['apps/v1 Deployment', { ...rolled, replicas: 3 }, '1 old replicas are still running'],
  ['apps/v1 Deployment', { ...rolled, availableReplicas: undefined }, '0 of 2 replicas are available'],
  ['apps/v1 Deployment', { observedGeneration: 2 }, true, { replicas: 0 }],
  [
    'apps/v1 Deployment',
    { ...rolled, ...condition('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' }) },
    { failed: 'ProgressDeadlineExceeded' },
  ],
  ['apps/v1 StatefulSet', { ...rolled, updatedReplicas: 1 }, '1 of 2 replicas are updated'],
  [
    'apps/v1 StatefulSet',
    { ...rolled, updatedReplicas: 1 },
    true,
    { updateStrategy: { rollingUpdate: { partition: 1 } } },
  ],
  ['apps/v1 StatefulSet', { ...rolled, updatedReplicas: undefined }, `0 of 2 replicas are updated${byHand}`, onDelete],
  ['apps/v1 StatefulSet', { ...rolled, currentRevision: 'a', updateRevision: 'b' }, true, onDelete],
  ['apps/v1 StatefulSet', { ...rolled, replicas: 3 }, '1 surplus replicas are still running'],
  ['apps/v1 Deployment', rolled, '2 surplus replicas are still running', { replicas: 0 }],
  ['apps/v1 Deployment', rolled, true, { paused: true }],
  [
    'apps/v1 Deployment',
    { ...rolled, updatedReplicas: 0 },
    '0 of 2 replicas are updated, and it is paused',
    { paused: true },
  ],
  ['apps/v1 DaemonSet', { ...daemons, updatedNumberScheduled: 1 }, `1 of 3 Pods are updated${byHand}`, onDelete],
  ['apps/v1 ReplicaSet', rolled, true],
  ['apps/v1 ReplicaSet', {}, 'its latest change has not been acted on yet'],
  ['apps/v1 ReplicaSet', { ...rolled, availableReplicas: 1 }, '1 of 2 replicas are available'],
  ['v1 ReplicationController', { ...rolled, observedGeneration: 1 }, unobserved],
  ['v1 Pod', { phase: 'Running', observedGeneration: 1, ...condition('Ready') }, unobserved],
  ['v1 Pod', { phase: 'Running', ...condition('Ready') }, true],
  ['v1 PersistentVolumeClaim', { phase: 'Pending' }, true],
  ['v1 PersistentVolumeClaim', { phase: 'Lost' }, { failed: 'its volume is lost' }],
  ['v1 PersistentVolume', { phase: 'Failed', message: 'no recycler' }, { failed: 'no recycler' }],
  ['apps/v1 DaemonSet', daemons, true],
  ['apps/v1 DaemonSet', { ...daemons, numberAvailable: 2 }, '2 of 3 Pods are available'],
  ['batch/v1 Job', condition('Complete'), true],
  ['batch/v1 Job', {}, 'it has not completed'],
  ['batch/v1 Job', condition('Failed', 'True', { message: 'backoff' }), { failed: 'backoff' }],
  ['v1 Pod', { phase: 'Succeeded', ...condition('Ready', 'False') }, true],
  ['v1 Pod', { phase: 'Pending' }, 'it is Pending'],
  ['v1 Pod', { phase: 'Failed' }, { failed: 'it has failed' }],
  ['v1 ConfigMap', undefined, true],
  ['example.com/v1 Deployment', condition('Ready'), true],
  ['example.com/v1 Thing', condition('Ready', 'False', { message: 'no disk' }), 'no disk'],
  ['example.com/v1 Thing', condition('Ready', 'True', { observedGeneration: 1 }), unobserved],
  ['example.com/v1 Thing', { observedGeneration: 1, ...condition('Ready') }, unobserved],
  ['example.com/v1 Thing', undefined, 'it has not reported yet'],
  ['example.com/v1 Thing', condition('Accepted'), true],
])('%s with %j is %j', ([type, status, expected, spec]) => {
  const [apiVersion, kind] = type.split(' ') as [string, string];
  const object = {
    apiVersion,
    kind,
    metadata: { name: 'x', uid: 'u', resourceVersion: '2', generation: 2 },
    spec: { replicas: 2, ...spec },
    status,
  };
  expect(readinessOf(object, apiVersion.startsWith('example') ? 'conditions' : undefined)).toEqual(tagged(expected));
});
