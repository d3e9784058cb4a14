import { Script } from 'node:vm';
import type { Fields } from '../../runtime/api/json.js';
import { elementOf, propertyOf, type Schema } from '../input/crd.js';
import type { ResolvedKind } from '../project/project.js';

const formats: Record<string, string> = {
  'date-time': '2025-01-01T00:00:00Z',
  date: '2025-01-01',
  duration: '1m',
  byte: 'c2FtcGxl',
  uri: 'https://example.com',
  hostname: 'example.com',
  email: 'sample@example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  cidr: '192.0.2.0/24',
  uuid: '00000000-0000-4000-8000-000000000000',
};

const guesses = [
  'sample',
  'example.com',
  '1m',
  '1',
  'https://example.com',
  'oci://example.com/sample',
  '/',
  'Sample',
  'SAMPLE',
  '1.0.0',
  'v1',
  '1Gi',
  '* * * * *',
];
const search = new Script('candidates.find((text) => new RegExp(pattern).test(text))');

function text({ format = '', pattern, minLength = 0, maxLength = Infinity }: Schema): string {
  const candidates = [...(Object.hasOwn(formats, format) ? [formats[format]!] : []), ...guesses].map((x) =>
    x.padEnd(Math.min(minLength, 1000), 'a').slice(0, maxLength),
  );
  try {
    // The server's patterns run in linear time. Here one could backtrack for ever, so it gets a deadline.
    return (
      (pattern && (search.runInNewContext({ candidates, pattern }, { timeout: 200 }) as string | undefined)) ||
      candidates[0]!
    );
  } catch {
    return candidates[0]!;
  }
}

function number({ type, minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf }: Schema): number {
  const step = type === 'integer' || minimum === undefined || maximum === undefined ? 1 : (maximum - minimum) / 2;
  const low = (minimum ?? -Infinity) + (exclusiveMinimum ? step : 0);
  const high = (maximum ?? Infinity) - (exclusiveMaximum ? step : 0);
  const value = Math.min(high, Math.max(low, 1));
  return multipleOf ? Math.ceil(value / multipleOf) * multipleOf : value;
}

/** A small value that fits a schema. `budget` caps the items of nested lists, whose `minItems` would multiply. */
function valueOf(schema: Schema, budget: number): unknown {
  const { type, minItems = 0, minProperties = 0 } = schema;
  const choice = schema.enum?.find((x) => x !== null && x !== '') ?? schema.enum?.[0];
  if (choice !== undefined) return choice;
  if (schema['x-kubernetes-int-or-string']) return 1;
  if (type === 'string') return text(schema);
  if (type === 'integer' || type === 'number') return number(schema);
  if (type === 'boolean') return false;
  const element = elementOf(schema);
  const length = Math.min(Math.max(minItems, 1), schema.maxItems ?? Infinity, budget);
  if (type === 'array')
    return Array.from({ length: element ? length : 0 }, () =>
      valueOf(element!, Math.max(1, Math.floor(budget / length))),
    );
  if (element) return minProperties > 0 ? { sample: valueOf(element, budget) } : {};
  const keys = new Set([...(schema.required ?? []), ...((schema.oneOf ?? schema.anyOf)?.[0]?.required ?? [])]);
  for (const key of Object.keys(schema.properties ?? {})) if (keys.size < minProperties) keys.add(key);
  const entries = [...keys].flatMap((key) => {
    const child = propertyOf(schema, key);
    return child && child.default === undefined ? [[key, valueOf(child, budget)] as const] : [];
  });
  const embedded = schema['x-kubernetes-embedded-resource'] && {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'sample' },
  };
  return { ...Object.fromEntries(entries), ...embedded };
}

const containers = [{ name: 'main', image: 'nginx' }];
const labels = { app: 'sample' };
const workload = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
const job = { spec: { template: { spec: { restartPolicy: 'Never', containers } } } };
const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' };
const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }];

const builtins: Record<string, Fields> = {
  ConfigMap: { data: { key: 'value' } },
  Secret: { stringData: { key: 'value' } },
  Service: { spec: { selector: labels, ports: [{ port: 80 }] } },
  Pod: { spec: { containers } },
  Deployment: { spec: workload },
  ReplicaSet: { spec: workload },
  DaemonSet: { spec: workload },
  StatefulSet: { spec: { serviceName: 'sample', ...workload } },
  Job: job,
  CronJob: { spec: { schedule: '0 * * * *', jobTemplate: job } },
  Ingress: { spec: { defaultBackend: { service: { name: 'sample', port: { number: 80 } } } } },
  NetworkPolicy: { spec: { podSelector: {} } },
  PersistentVolumeClaim: { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } },
  PodDisruptionBudget: { spec: { maxUnavailable: 1, selector: { matchLabels: labels } } },
  HorizontalPodAutoscaler: {
    spec: { maxReplicas: 3, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'sample' } },
  },
  ResourceQuota: { spec: { hard: { pods: '10' } } },
  Role: { rules },
  ClusterRole: { rules },
  RoleBinding: { roleRef },
  ClusterRoleBinding: { roleRef },
  StorageClass: { provisioner: 'example.com/sample' },
  PriorityClass: { value: 1000 },
  RuntimeClass: { handler: 'sample' },
  EndpointSlice: { addressType: 'IPv4', endpoints: [] },
  Event: { involvedObject: {}, message: 'sample' },
  CertificateSigningRequest: { spec: { request: '', signerName: 'example.com/sample' } },
  ValidatingAdmissionPolicyBinding: { spec: { policyName: 'sample', validationActions: ['Deny'] } },
  IPAddress: { spec: { parentRef: { resource: 'services', name: 'sample' } } },
  CSIDriver: { spec: {} },
  CSINode: { spec: { drivers: [] } },
  CSIStorageCapacity: { storageClassName: 'sample' },
  VolumeAttachment: { spec: { attacher: 'sample', nodeName: 'sample', source: {} } },
  VolumeAttributesClass: { driverName: 'sample' },
  CustomResourceDefinition: {
    spec: { group: 'example.com', scope: 'Namespaced', names: { kind: 'Sample', plural: 'samples' }, versions: [] },
  },
  DeviceClass: { spec: {} },
  ResourceClaim: { spec: {} },
  ResourceClaimTemplate: { spec: { spec: {} } },
  ResourceSlice: { spec: { driver: 'sample', pool: { name: 'sample', generation: 1, resourceSliceCount: 1 } } },
  ControllerRevision: { revision: 1, data: {} },
};

/** The least that an object of a kind needs beside its metadata. CEL rules and unusual patterns are not met. */
export function sampleOf({ kind, version }: ResolvedKind): Fields {
  if (!version) return builtins[kind] ?? {};
  const skipped = ['apiVersion', 'kind', 'metadata', 'status'];
  const required = [...(version.schema.required ?? []), 'spec'].filter((key) => !skipped.includes(key));
  return valueOf({ type: 'object', properties: version.schema.properties, required }, 20) as Fields;
}
