// The kinds that Kubernetes 1.34 serves and that can be watched. A test compares this table with API discovery.
import type * as k8s from '@kubernetes/client-node';
import type { Kind } from '../kube/kind.js';
import type { Builtin, Wire } from './wire.js';

/** An object of `configmaps` in `v1`. */
export type ConfigMap = Builtin<k8s.V1ConfigMap, 'v1', 'ConfigMap'>;
/** Where `configmaps` are served. Pass it to the client. */
export const ConfigMap: Kind<ConfigMap> = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  plural: 'configmaps',
  namespaced: true,
};

/** An object of `endpoints` in `v1`. */
export type Endpoints = Builtin<k8s.V1Endpoints, 'v1', 'Endpoints'>;
/** Where `endpoints` are served. Pass it to the client. */
export const Endpoints: Kind<Endpoints> = {
  apiVersion: 'v1',
  kind: 'Endpoints',
  plural: 'endpoints',
  namespaced: true,
};

/** An object of `events` in `v1`. */
export type Event = Builtin<k8s.CoreV1Event, 'v1', 'Event'>;
/** Where `events` are served. Pass it to the client. */
export const Event: Kind<Event> = { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true };

/** An object of `limitranges` in `v1`. */
export type LimitRange = Builtin<k8s.V1LimitRange, 'v1', 'LimitRange'>;
/** Where `limitranges` are served. Pass it to the client. */
export const LimitRange: Kind<LimitRange> = {
  apiVersion: 'v1',
  kind: 'LimitRange',
  plural: 'limitranges',
  namespaced: true,
};

/** An object of `namespaces` in `v1`. */
export type Namespace = Builtin<k8s.V1Namespace, 'v1', 'Namespace'>;
/** Where `namespaces` are served. Pass it to the client. */
export const Namespace: Kind<Namespace> = {
  apiVersion: 'v1',
  kind: 'Namespace',
  plural: 'namespaces',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `nodes` in `v1`. */
export type Node = Builtin<k8s.V1Node, 'v1', 'Node'>;
/** Where `nodes` are served. Pass it to the client. */
export const Node: Kind<Node> = {
  apiVersion: 'v1',
  kind: 'Node',
  plural: 'nodes',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `persistentvolumeclaims` in `v1`. */
export type PersistentVolumeClaim = Builtin<k8s.V1PersistentVolumeClaim, 'v1', 'PersistentVolumeClaim'>;
/** Where `persistentvolumeclaims` are served. Pass it to the client. */
export const PersistentVolumeClaim: Kind<PersistentVolumeClaim> = {
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  plural: 'persistentvolumeclaims',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `persistentvolumes` in `v1`. */
export type PersistentVolume = Builtin<k8s.V1PersistentVolume, 'v1', 'PersistentVolume'>;
/** Where `persistentvolumes` are served. Pass it to the client. */
export const PersistentVolume: Kind<PersistentVolume> = {
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  plural: 'persistentvolumes',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `pods` in `v1`. */
export type Pod = Builtin<k8s.V1Pod, 'v1', 'Pod'>;
/** Where `pods` are served. Pass it to the client. */
export const Pod: Kind<Pod> = {
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `podtemplates` in `v1`. */
export type PodTemplate = Builtin<k8s.V1PodTemplate, 'v1', 'PodTemplate'>;
/** Where `podtemplates` are served. Pass it to the client. */
export const PodTemplate: Kind<PodTemplate> = {
  apiVersion: 'v1',
  kind: 'PodTemplate',
  plural: 'podtemplates',
  namespaced: true,
};

/** An object of `replicationcontrollers` in `v1`. */
export type ReplicationController = Builtin<k8s.V1ReplicationController, 'v1', 'ReplicationController'>;
/** Where `replicationcontrollers` are served. Pass it to the client. */
export const ReplicationController: Kind<ReplicationController> = {
  apiVersion: 'v1',
  kind: 'ReplicationController',
  plural: 'replicationcontrollers',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `resourcequotas` in `v1`. */
export type ResourceQuota = Builtin<k8s.V1ResourceQuota, 'v1', 'ResourceQuota'>;
/** Where `resourcequotas` are served. Pass it to the client. */
export const ResourceQuota: Kind<ResourceQuota> = {
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  plural: 'resourcequotas',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `secrets` in `v1`. */
export type Secret = Builtin<k8s.V1Secret, 'v1', 'Secret'>;
/** Where `secrets` are served. Pass it to the client. */
export const Secret: Kind<Secret> = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };

/** An object of `serviceaccounts` in `v1`. */
export type ServiceAccount = Builtin<k8s.V1ServiceAccount, 'v1', 'ServiceAccount'>;
/** Where `serviceaccounts` are served. Pass it to the client. */
export const ServiceAccount: Kind<ServiceAccount> = {
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  plural: 'serviceaccounts',
  namespaced: true,
};

/** An object of `services` in `v1`. */
export type Service = Builtin<k8s.V1Service, 'v1', 'Service'>;
/** Where `services` are served. Pass it to the client. */
export const Service: Kind<Service> = {
  apiVersion: 'v1',
  kind: 'Service',
  plural: 'services',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `apiservices` in `apiregistration.k8s.io/v1`. */
export type APIService = Builtin<k8s.V1APIService, 'apiregistration.k8s.io/v1', 'APIService'>;
/** Where `apiservices` are served. Pass it to the client. */
export const APIService: Kind<APIService> = {
  apiVersion: 'apiregistration.k8s.io/v1',
  kind: 'APIService',
  plural: 'apiservices',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `controllerrevisions` in `apps/v1`. */
export type ControllerRevision = Builtin<k8s.V1ControllerRevision, 'apps/v1', 'ControllerRevision'>;
/** Where `controllerrevisions` are served. Pass it to the client. */
export const ControllerRevision: Kind<ControllerRevision> = {
  apiVersion: 'apps/v1',
  kind: 'ControllerRevision',
  plural: 'controllerrevisions',
  namespaced: true,
};

/** An object of `daemonsets` in `apps/v1`. */
export type DaemonSet = Builtin<k8s.V1DaemonSet, 'apps/v1', 'DaemonSet'>;
/** Where `daemonsets` are served. Pass it to the client. */
export const DaemonSet: Kind<DaemonSet> = {
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  plural: 'daemonsets',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `deployments` in `apps/v1`. */
export type Deployment = Builtin<k8s.V1Deployment, 'apps/v1', 'Deployment'>;
/** Where `deployments` are served. Pass it to the client. */
export const Deployment: Kind<Deployment> = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  plural: 'deployments',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `replicasets` in `apps/v1`. */
export type ReplicaSet = Builtin<k8s.V1ReplicaSet, 'apps/v1', 'ReplicaSet'>;
/** Where `replicasets` are served. Pass it to the client. */
export const ReplicaSet: Kind<ReplicaSet> = {
  apiVersion: 'apps/v1',
  kind: 'ReplicaSet',
  plural: 'replicasets',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `statefulsets` in `apps/v1`. */
export type StatefulSet = Builtin<k8s.V1StatefulSet, 'apps/v1', 'StatefulSet'>;
/** Where `statefulsets` are served. Pass it to the client. */
export const StatefulSet: Kind<StatefulSet> = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  plural: 'statefulsets',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `horizontalpodautoscalers` in `autoscaling/v2`. */
export type HorizontalPodAutoscaler = Builtin<
  k8s.V2HorizontalPodAutoscaler,
  'autoscaling/v2',
  'HorizontalPodAutoscaler'
>;
/** Where `horizontalpodautoscalers` are served. Pass it to the client. */
export const HorizontalPodAutoscaler: Kind<HorizontalPodAutoscaler> = {
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  plural: 'horizontalpodautoscalers',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `cronjobs` in `batch/v1`. */
export type CronJob = Builtin<k8s.V1CronJob, 'batch/v1', 'CronJob'>;
/** Where `cronjobs` are served. Pass it to the client. */
export const CronJob: Kind<CronJob> = {
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  plural: 'cronjobs',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `jobs` in `batch/v1`. */
export type Job = Builtin<k8s.V1Job, 'batch/v1', 'Job'>;
/** Where `jobs` are served. Pass it to the client. */
export const Job: Kind<Job> = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  plural: 'jobs',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `certificatesigningrequests` in `certificates.k8s.io/v1`. */
export type CertificateSigningRequest = Builtin<
  k8s.V1CertificateSigningRequest,
  'certificates.k8s.io/v1',
  'CertificateSigningRequest'
>;
/** Where `certificatesigningrequests` are served. Pass it to the client. */
export const CertificateSigningRequest: Kind<CertificateSigningRequest> = {
  apiVersion: 'certificates.k8s.io/v1',
  kind: 'CertificateSigningRequest',
  plural: 'certificatesigningrequests',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `ingressclasses` in `networking.k8s.io/v1`. */
export type IngressClass = Builtin<k8s.V1IngressClass, 'networking.k8s.io/v1', 'IngressClass'>;
/** Where `ingressclasses` are served. Pass it to the client. */
export const IngressClass: Kind<IngressClass> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'IngressClass',
  plural: 'ingressclasses',
  namespaced: false,
};

/** An object of `ingresses` in `networking.k8s.io/v1`. */
export type Ingress = Builtin<k8s.V1Ingress, 'networking.k8s.io/v1', 'Ingress'>;
/** Where `ingresses` are served. Pass it to the client. */
export const Ingress: Kind<Ingress> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  plural: 'ingresses',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `ipaddresses` in `networking.k8s.io/v1`. */
export type IPAddress = Builtin<k8s.V1IPAddress, 'networking.k8s.io/v1', 'IPAddress'>;
/** Where `ipaddresses` are served. Pass it to the client. */
export const IPAddress: Kind<IPAddress> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'IPAddress',
  plural: 'ipaddresses',
  namespaced: false,
};

/** An object of `networkpolicies` in `networking.k8s.io/v1`. */
export type NetworkPolicy = Builtin<k8s.V1NetworkPolicy, 'networking.k8s.io/v1', 'NetworkPolicy'>;
/** Where `networkpolicies` are served. Pass it to the client. */
export const NetworkPolicy: Kind<NetworkPolicy> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  plural: 'networkpolicies',
  namespaced: true,
};

/** An object of `servicecidrs` in `networking.k8s.io/v1`. */
export type ServiceCIDR = Builtin<k8s.V1ServiceCIDR, 'networking.k8s.io/v1', 'ServiceCIDR'>;
/** Where `servicecidrs` are served. Pass it to the client. */
export const ServiceCIDR: Kind<ServiceCIDR> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'ServiceCIDR',
  plural: 'servicecidrs',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `poddisruptionbudgets` in `policy/v1`. */
export type PodDisruptionBudget = Builtin<k8s.V1PodDisruptionBudget, 'policy/v1', 'PodDisruptionBudget'>;
/** Where `poddisruptionbudgets` are served. Pass it to the client. */
export const PodDisruptionBudget: Kind<PodDisruptionBudget> = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  plural: 'poddisruptionbudgets',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `clusterrolebindings` in `rbac.authorization.k8s.io/v1`. */
export type ClusterRoleBinding = Builtin<
  k8s.V1ClusterRoleBinding,
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding'
>;
/** Where `clusterrolebindings` are served. Pass it to the client. */
export const ClusterRoleBinding: Kind<ClusterRoleBinding> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRoleBinding',
  plural: 'clusterrolebindings',
  namespaced: false,
};

/** An object of `clusterroles` in `rbac.authorization.k8s.io/v1`. */
export type ClusterRole = Builtin<k8s.V1ClusterRole, 'rbac.authorization.k8s.io/v1', 'ClusterRole'>;
/** Where `clusterroles` are served. Pass it to the client. */
export const ClusterRole: Kind<ClusterRole> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  plural: 'clusterroles',
  namespaced: false,
};

/** An object of `rolebindings` in `rbac.authorization.k8s.io/v1`. */
export type RoleBinding = Builtin<k8s.V1RoleBinding, 'rbac.authorization.k8s.io/v1', 'RoleBinding'>;
/** Where `rolebindings` are served. Pass it to the client. */
export const RoleBinding: Kind<RoleBinding> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'RoleBinding',
  plural: 'rolebindings',
  namespaced: true,
};

/** An object of `roles` in `rbac.authorization.k8s.io/v1`. */
export type Role = Builtin<k8s.V1Role, 'rbac.authorization.k8s.io/v1', 'Role'>;
/** Where `roles` are served. Pass it to the client. */
export const Role: Kind<Role> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'Role',
  plural: 'roles',
  namespaced: true,
};

/** An object of `csidrivers` in `storage.k8s.io/v1`. */
export type CSIDriver = Builtin<k8s.V1CSIDriver, 'storage.k8s.io/v1', 'CSIDriver'>;
/** Where `csidrivers` are served. Pass it to the client. */
export const CSIDriver: Kind<CSIDriver> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIDriver',
  plural: 'csidrivers',
  namespaced: false,
};

/** An object of `csinodes` in `storage.k8s.io/v1`. */
export type CSINode = Builtin<k8s.V1CSINode, 'storage.k8s.io/v1', 'CSINode'>;
/** Where `csinodes` are served. Pass it to the client. */
export const CSINode: Kind<CSINode> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSINode',
  plural: 'csinodes',
  namespaced: false,
};

/** An object of `csistoragecapacities` in `storage.k8s.io/v1`. */
export type CSIStorageCapacity = Builtin<k8s.V1CSIStorageCapacity, 'storage.k8s.io/v1', 'CSIStorageCapacity'>;
/** Where `csistoragecapacities` are served. Pass it to the client. */
export const CSIStorageCapacity: Kind<CSIStorageCapacity> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIStorageCapacity',
  plural: 'csistoragecapacities',
  namespaced: true,
};

/** An object of `storageclasses` in `storage.k8s.io/v1`. */
export type StorageClass = Builtin<k8s.V1StorageClass, 'storage.k8s.io/v1', 'StorageClass'>;
/** Where `storageclasses` are served. Pass it to the client. */
export const StorageClass: Kind<StorageClass> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  plural: 'storageclasses',
  namespaced: false,
};

/** An object of `volumeattachments` in `storage.k8s.io/v1`. */
export type VolumeAttachment = Builtin<k8s.V1VolumeAttachment, 'storage.k8s.io/v1', 'VolumeAttachment'>;
/** Where `volumeattachments` are served. Pass it to the client. */
export const VolumeAttachment: Kind<VolumeAttachment> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'VolumeAttachment',
  plural: 'volumeattachments',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `volumeattributesclasses` in `storage.k8s.io/v1`. */
export type VolumeAttributesClass = Builtin<k8s.V1VolumeAttributesClass, 'storage.k8s.io/v1', 'VolumeAttributesClass'>;
/** Where `volumeattributesclasses` are served. Pass it to the client. */
export const VolumeAttributesClass: Kind<VolumeAttributesClass> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'VolumeAttributesClass',
  plural: 'volumeattributesclasses',
  namespaced: false,
};

/** An object of `mutatingwebhookconfigurations` in `admissionregistration.k8s.io/v1`. */
export type MutatingWebhookConfiguration = Builtin<
  k8s.V1MutatingWebhookConfiguration,
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration'
>;
/** Where `mutatingwebhookconfigurations` are served. Pass it to the client. */
export const MutatingWebhookConfiguration: Kind<MutatingWebhookConfiguration> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  plural: 'mutatingwebhookconfigurations',
  namespaced: false,
};

/** An object of `validatingadmissionpolicies` in `admissionregistration.k8s.io/v1`. */
export type ValidatingAdmissionPolicy = Builtin<
  k8s.V1ValidatingAdmissionPolicy,
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicy'
>;
/** Where `validatingadmissionpolicies` are served. Pass it to the client. */
export const ValidatingAdmissionPolicy: Kind<ValidatingAdmissionPolicy> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicy',
  plural: 'validatingadmissionpolicies',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `validatingadmissionpolicybindings` in `admissionregistration.k8s.io/v1`. */
export type ValidatingAdmissionPolicyBinding = Builtin<
  k8s.V1ValidatingAdmissionPolicyBinding,
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicyBinding'
>;
/** Where `validatingadmissionpolicybindings` are served. Pass it to the client. */
export const ValidatingAdmissionPolicyBinding: Kind<ValidatingAdmissionPolicyBinding> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicyBinding',
  plural: 'validatingadmissionpolicybindings',
  namespaced: false,
};

/** An object of `validatingwebhookconfigurations` in `admissionregistration.k8s.io/v1`. */
export type ValidatingWebhookConfiguration = Builtin<
  k8s.V1ValidatingWebhookConfiguration,
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration'
>;
/** Where `validatingwebhookconfigurations` are served. Pass it to the client. */
export const ValidatingWebhookConfiguration: Kind<ValidatingWebhookConfiguration> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  plural: 'validatingwebhookconfigurations',
  namespaced: false,
};

/** An object of `customresourcedefinitions` in `apiextensions.k8s.io/v1`. */
export type CustomResourceDefinition = Builtin<
  k8s.V1CustomResourceDefinition,
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition'
>;
/** Where `customresourcedefinitions` are served. Pass it to the client. */
export const CustomResourceDefinition: Kind<CustomResourceDefinition> = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `priorityclasses` in `scheduling.k8s.io/v1`. */
export type PriorityClass = Builtin<k8s.V1PriorityClass, 'scheduling.k8s.io/v1', 'PriorityClass'>;
/** Where `priorityclasses` are served. Pass it to the client. */
export const PriorityClass: Kind<PriorityClass> = {
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  plural: 'priorityclasses',
  namespaced: false,
};

/** An object of `leases` in `coordination.k8s.io/v1`. */
export type Lease = Builtin<k8s.V1Lease, 'coordination.k8s.io/v1', 'Lease'>;
/** Where `leases` are served. Pass it to the client. */
export const Lease: Kind<Lease> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
};

/** An object of `runtimeclasses` in `node.k8s.io/v1`. */
export type RuntimeClass = Builtin<k8s.V1RuntimeClass, 'node.k8s.io/v1', 'RuntimeClass'>;
/** Where `runtimeclasses` are served. Pass it to the client. */
export const RuntimeClass: Kind<RuntimeClass> = {
  apiVersion: 'node.k8s.io/v1',
  kind: 'RuntimeClass',
  plural: 'runtimeclasses',
  namespaced: false,
};

/** An object of `endpointslices` in `discovery.k8s.io/v1`. */
export type EndpointSlice = Builtin<k8s.V1EndpointSlice, 'discovery.k8s.io/v1', 'EndpointSlice'>;
/** Where `endpointslices` are served. Pass it to the client. */
export const EndpointSlice: Kind<EndpointSlice> = {
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  plural: 'endpointslices',
  namespaced: true,
};

/** An object of `deviceclasses` in `resource.k8s.io/v1`. */
export type DeviceClass = Builtin<k8s.V1DeviceClass, 'resource.k8s.io/v1', 'DeviceClass'>;
/** Where `deviceclasses` are served. Pass it to the client. */
export const DeviceClass: Kind<DeviceClass> = {
  apiVersion: 'resource.k8s.io/v1',
  kind: 'DeviceClass',
  plural: 'deviceclasses',
  namespaced: false,
};

/** An object of `resourceclaims` in `resource.k8s.io/v1`. */
export type ResourceClaim = Builtin<k8s.ResourceV1ResourceClaim, 'resource.k8s.io/v1', 'ResourceClaim'>;
/** Where `resourceclaims` are served. Pass it to the client. */
export const ResourceClaim: Kind<ResourceClaim> = {
  apiVersion: 'resource.k8s.io/v1',
  kind: 'ResourceClaim',
  plural: 'resourceclaims',
  namespaced: true,
  statusSubresource: true,
};

/** An object of `resourceclaimtemplates` in `resource.k8s.io/v1`. */
export type ResourceClaimTemplate = Builtin<k8s.V1ResourceClaimTemplate, 'resource.k8s.io/v1', 'ResourceClaimTemplate'>;
/** Where `resourceclaimtemplates` are served. Pass it to the client. */
export const ResourceClaimTemplate: Kind<ResourceClaimTemplate> = {
  apiVersion: 'resource.k8s.io/v1',
  kind: 'ResourceClaimTemplate',
  plural: 'resourceclaimtemplates',
  namespaced: true,
};

/** An object of `resourceslices` in `resource.k8s.io/v1`. */
export type ResourceSlice = Builtin<k8s.V1ResourceSlice, 'resource.k8s.io/v1', 'ResourceSlice'>;
/** Where `resourceslices` are served. Pass it to the client. */
export const ResourceSlice: Kind<ResourceSlice> = {
  apiVersion: 'resource.k8s.io/v1',
  kind: 'ResourceSlice',
  plural: 'resourceslices',
  namespaced: false,
};

/** An object of `flowschemas` in `flowcontrol.apiserver.k8s.io/v1`. */
export type FlowSchema = Builtin<k8s.V1FlowSchema, 'flowcontrol.apiserver.k8s.io/v1', 'FlowSchema'>;
/** Where `flowschemas` are served. Pass it to the client. */
export const FlowSchema: Kind<FlowSchema> = {
  apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
  kind: 'FlowSchema',
  plural: 'flowschemas',
  namespaced: false,
  statusSubresource: true,
};

/** An object of `prioritylevelconfigurations` in `flowcontrol.apiserver.k8s.io/v1`. */
export type PriorityLevelConfiguration = Builtin<
  k8s.V1PriorityLevelConfiguration,
  'flowcontrol.apiserver.k8s.io/v1',
  'PriorityLevelConfiguration'
>;
/** Where `prioritylevelconfigurations` are served. Pass it to the client. */
export const PriorityLevelConfiguration: Kind<PriorityLevelConfiguration> = {
  apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
  kind: 'PriorityLevelConfiguration',
  plural: 'prioritylevelconfigurations',
  namespaced: false,
  statusSubresource: true,
};

/** The `template` of a Deployment, a Job or another workload. */
export type PodTemplateSpec = Wire<k8s.V1PodTemplateSpec>;

/** The `spec` of a Pod or of a Pod template. */
export type PodSpec = Wire<k8s.V1PodSpec>;

/** One of a Pod's `containers` or `initContainers`. */
export type Container = Wire<k8s.V1Container>;

/** One item of a container's `env`. */
export type EnvVar = Wire<k8s.V1EnvVar>;

/** One of a Pod's `volumes`. */
export type Volume = Wire<k8s.V1Volume>;

/** A container's `resources`: its requests and limits. */
export type ResourceRequirements = Wire<k8s.V1ResourceRequirements>;

/** One of a container's `volumeMounts`. */
export type VolumeMount = Wire<k8s.V1VolumeMount>;

/** One of a container's `ports`. */
export type ContainerPort = Wire<k8s.V1ContainerPort>;

/** A container's `readinessProbe`, `livenessProbe` or `startupProbe`. */
export type Probe = Wire<k8s.V1Probe>;

/** One of a Service's `ports`. */
export type ServicePort = Wire<k8s.V1ServicePort>;

/** One of the `rules` of a Role or ClusterRole. */
export type PolicyRule = Wire<k8s.V1PolicyRule>;

/** One of the `subjects` of a RoleBinding or ClusterRoleBinding. */
export type Subject = Wire<k8s.RbacV1Subject>;
