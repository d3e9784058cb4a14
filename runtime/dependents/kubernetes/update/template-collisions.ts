import { field, isFields } from '../../../kube/json.js';
import { valueAt } from '../../../ownership/field-set.js';
import type { Manifest } from '../manifest.js';
import type { Surplus } from './surplus.js';

const handlers = ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'];

/**
 * Whether a part of a StatefulSet's Pod template cannot stand beside what is desired. For any other workload the server
 * says so. Older ones, such as 1.31, accept a StatefulSet with such a template, and refuse only its Pods.
 */
export function collidesInTemplate(manifest: Manifest, { keys, steps, value }: Surplus): boolean {
  if (manifest.apiVersion !== 'apps/v1' || manifest.kind !== 'StatefulSet' || keys[1] !== 'template') return false;
  const key = keys.at(-1);
  const desired = valueAt(manifest, steps.slice(0, -1));
  if (keys.at(-2) === 'ports') {
    const name = field(value, 'name');
    return !!name && Array.isArray(desired) && desired.some((port) => field(port, 'name') === name);
  }
  if (!isFields(desired)) return false;
  const rivals = (members: readonly string[]): boolean =>
    members.includes(String(key)) && members.some((member) => desired[member] !== undefined);
  if (keys.at(-3) === 'volumes') return Object.keys(desired).some((x) => x !== 'name' && desired[x] !== undefined);
  if (keys.at(-3) === 'env') return rivals(['value', 'valueFrom']);
  return keys.at(-2) === 'valueFrom' || (/Probe$|^postStart$|^preStop$/.test(String(keys.at(-2))) && rivals(handlers));
}
