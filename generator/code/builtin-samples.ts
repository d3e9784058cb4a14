import type { Fields } from '../../runtime/kube/json.js';

const containers = [{ name: 'main', image: 'nginx' }];

/** The labels by which the samples select their Pods. */
export const sampleLabels: Fields = { app: 'sample' };

const workload = {
  selector: { matchLabels: sampleLabels },
  template: { metadata: { labels: sampleLabels }, spec: { containers } },
};
const job = { spec: { template: { spec: { restartPolicy: 'Never', containers } } } };
const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' };
const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }];

/** The least that each built-in kind needs beside its metadata. One that is not listed needs nothing. */
export const builtinSamples: Record<string, Fields> = {
  ConfigMap: { data: { key: 'value' } },
  Secret: { stringData: { key: 'value' } },
  Service: { spec: { selector: sampleLabels, ports: [{ port: 80 }] } },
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
  PodDisruptionBudget: { spec: { maxUnavailable: 1, selector: { matchLabels: sampleLabels } } },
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
