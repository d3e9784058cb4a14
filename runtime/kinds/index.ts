// The kinds that Kubernetes 1.34 serves and that can be watched. A test compares this table with API discovery.
import type * as k8s from '@kubernetes/client-node';
import type { Kind } from '../kube/kind.js';
import type { Builtin, Wire } from './wire.js';

/** `configmaps` in `v1`. */
export type ConfigMap = Builtin<k8s.V1ConfigMap, 'v1', 'ConfigMap'>;
export const ConfigMap: Kind<ConfigMap> = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  plural: 'configmaps',
  namespaced: true,
};

/** `endpoints` in `v1`. */
export type Endpoints = Builtin<k8s.V1Endpoints, 'v1', 'Endpoints'>;
export const Endpoints: Kind<Endpoints> = {
  apiVersion: 'v1',
  kind: 'Endpoints',
  plural: 'endpoints',
  namespaced: true,
};

/** `events` in `v1`. */
export type Event = Builtin<k8s.CoreV1Event, 'v1', 'Event'>;
export const Event: Kind<Event> = { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true };

/** `limitranges` in `v1`. */
export type LimitRange = Builtin<k8s.V1LimitRange, 'v1', 'LimitRange'>;
export const LimitRange: Kind<LimitRange> = {
  apiVersion: 'v1',
  kind: 'LimitRange',
  plural: 'limitranges',
  namespaced: true,
};

/** `namespaces` in `v1`. */
export type Namespace = Builtin<k8s.V1Namespace, 'v1', 'Namespace'>;
export const Namespace: Kind<Namespace> = {
  apiVersion: 'v1',
  kind: 'Namespace',
  plural: 'namespaces',
  namespaced: false,
  statusSubresource: true,
};

/** `nodes` in `v1`. */
export type Node = Builtin<k8s.V1Node, 'v1', 'Node'>;
export const Node: Kind<Node> = {
  apiVersion: 'v1',
  kind: 'Node',
  plural: 'nodes',
  namespaced: false,
  statusSubresource: true,
};

/** `persistentvolumeclaims` in `v1`. */
export type PersistentVolumeClaim = Builtin<k8s.V1PersistentVolumeClaim, 'v1', 'PersistentVolumeClaim'>;
export const PersistentVolumeClaim: Kind<PersistentVolumeClaim> = {
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  plural: 'persistentvolumeclaims',
  namespaced: true,
  statusSubresource: true,
};

/** `persistentvolumes` in `v1`. */
export type PersistentVolume = Builtin<k8s.V1PersistentVolume, 'v1', 'PersistentVolume'>;
export const PersistentVolume: Kind<PersistentVolume> = {
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  plural: 'persistentvolumes',
  namespaced: false,
  statusSubresource: true,
};

/** `pods` in `v1`. */
export type Pod = Builtin<k8s.V1Pod, 'v1', 'Pod'>;
export const Pod: Kind<Pod> = {
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  namespaced: true,
  statusSubresource: true,
};

/** `podtemplates` in `v1`. */
export type PodTemplate = Builtin<k8s.V1PodTemplate, 'v1', 'PodTemplate'>;
export const PodTemplate: Kind<PodTemplate> = {
  apiVersion: 'v1',
  kind: 'PodTemplate',
  plural: 'podtemplates',
  namespaced: true,
};

/** `replicationcontrollers` in `v1`. */
export type ReplicationController = Builtin<k8s.V1ReplicationController, 'v1', 'ReplicationController'>;
export const ReplicationController: Kind<ReplicationController> = {
  apiVersion: 'v1',
  kind: 'ReplicationController',
  plural: 'replicationcontrollers',
  namespaced: true,
  statusSubresource: true,
};

/** `resourcequotas` in `v1`. */
export type ResourceQuota = Builtin<k8s.V1ResourceQuota, 'v1', 'ResourceQuota'>;
export const ResourceQuota: Kind<ResourceQuota> = {
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  plural: 'resourcequotas',
  namespaced: true,
  statusSubresource: true,
};

/** `secrets` in `v1`. */
export type Secret = Builtin<k8s.V1Secret, 'v1', 'Secret'>;
export const Secret: Kind<Secret> = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };

/** `serviceaccounts` in `v1`. */
export type ServiceAccount = Builtin<k8s.V1ServiceAccount, 'v1', 'ServiceAccount'>;
export const ServiceAccount: Kind<ServiceAccount> = {
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  plural: 'serviceaccounts',
  namespaced: true,
};

/** `services` in `v1`. */
export type Service = Builtin<k8s.V1Service, 'v1', 'Service'>;
export const Service: Kind<Service> = {
  apiVersion: 'v1',
  kind: 'Service',
  plural: 'services',
  namespaced: true,
  statusSubresource: true,
};

/** `apiservices` in `apiregistration.k8s.io/v1`. */
export type APIService = Builtin<k8s.V1APIService, 'apiregistration.k8s.io/v1', 'APIService'>;
export const APIService: Kind<APIService> = {
  apiVersion: 'apiregistration.k8s.io/v1',
  kind: 'APIService',
  plural: 'apiservices',
  namespaced: false,
  statusSubresource: true,
};

/** `controllerrevisions` in `apps/v1`. */
export type ControllerRevision = Builtin<k8s.V1ControllerRevision, 'apps/v1', 'ControllerRevision'>;
export const ControllerRevision: Kind<ControllerRevision> = {
  apiVersion: 'apps/v1',
  kind: 'ControllerRevision',
  plural: 'controllerrevisions',
  namespaced: true,
};

/** `daemonsets` in `apps/v1`. */
export type DaemonSet = Builtin<k8s.V1DaemonSet, 'apps/v1', 'DaemonSet'>;
export const DaemonSet: Kind<DaemonSet> = {
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  plural: 'daemonsets',
  namespaced: true,
  statusSubresource: true,
};

/** `deployments` in `apps/v1`. */
export type Deployment = Builtin<k8s.V1Deployment, 'apps/v1', 'Deployment'>;
export const Deployment: Kind<Deployment> = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  plural: 'deployments',
  namespaced: true,
  statusSubresource: true,
};

/** `replicasets` in `apps/v1`. */
export type ReplicaSet = Builtin<k8s.V1ReplicaSet, 'apps/v1', 'ReplicaSet'>;
export const ReplicaSet: Kind<ReplicaSet> = {
  apiVersion: 'apps/v1',
  kind: 'ReplicaSet',
  plural: 'replicasets',
  namespaced: true,
  statusSubresource: true,
};

/** `statefulsets` in `apps/v1`. */
export type StatefulSet = Builtin<k8s.V1StatefulSet, 'apps/v1', 'StatefulSet'>;
export const StatefulSet: Kind<StatefulSet> = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  plural: 'statefulsets',
  namespaced: true,
  statusSubresource: true,
};

/** `horizontalpodautoscalers` in `autoscaling/v2`. */
export type HorizontalPodAutoscaler = Builtin<
  k8s.V2HorizontalPodAutoscaler,
  'autoscaling/v2',
  'HorizontalPodAutoscaler'
>;
export const HorizontalPodAutoscaler: Kind<HorizontalPodAutoscaler> = {
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  plural: 'horizontalpodautoscalers',
  namespaced: true,
  statusSubresource: true,
};

/** `cronjobs` in `batch/v1`. */
export type CronJob = Builtin<k8s.V1CronJob, 'batch/v1', 'CronJob'>;
export const CronJob: Kind<CronJob> = {
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  plural: 'cronjobs',
  namespaced: true,
  statusSubresource: true,
};

/** `jobs` in `batch/v1`. */
export type Job = Builtin<k8s.V1Job, 'batch/v1', 'Job'>;
export const Job: Kind<Job> = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  plural: 'jobs',
  namespaced: true,
  statusSubresource: true,
};

/** `certificatesigningrequests` in `certificates.k8s.io/v1`. */
export type CertificateSigningRequest = Builtin<
  k8s.V1CertificateSigningRequest,
  'certificates.k8s.io/v1',
  'CertificateSigningRequest'
>;
export const CertificateSigningRequest: Kind<CertificateSigningRequest> = {
  apiVersion: 'certificates.k8s.io/v1',
  kind: 'CertificateSigningRequest',
  plural: 'certificatesigningrequests',
  namespaced: false,
  statusSubresource: true,
};

/** `ingressclasses` in `networking.k8s.io/v1`. */
export type IngressClass = Builtin<k8s.V1IngressClass, 'networking.k8s.io/v1', 'IngressClass'>;
export const IngressClass: Kind<IngressClass> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'IngressClass',
  plural: 'ingressclasses',
  namespaced: false,
};

/** `ingresses` in `networking.k8s.io/v1`. */
export type Ingress = Builtin<k8s.V1Ingress, 'networking.k8s.io/v1', 'Ingress'>;
export const Ingress: Kind<Ingress> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  plural: 'ingresses',
  namespaced: true,
  statusSubresource: true,
};

/** `ipaddresses` in `networking.k8s.io/v1`. */
export type IPAddress = Builtin<k8s.V1IPAddress, 'networking.k8s.io/v1', 'IPAddress'>;
export const IPAddress: Kind<IPAddress> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'IPAddress',
  plural: 'ipaddresses',
  namespaced: false,
};

/** `networkpolicies` in `networking.k8s.io/v1`. */
export type NetworkPolicy = Builtin<k8s.V1NetworkPolicy, 'networking.k8s.io/v1', 'NetworkPolicy'>;
export const NetworkPolicy: Kind<NetworkPolicy> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  plural: 'networkpolicies',
  namespaced: true,
};

/** `servicecidrs` in `networking.k8s.io/v1`. */
export type ServiceCIDR = Builtin<k8s.V1ServiceCIDR, 'networking.k8s.io/v1', 'ServiceCIDR'>;
export const ServiceCIDR: Kind<ServiceCIDR> = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'ServiceCIDR',
  plural: 'servicecidrs',
  namespaced: false,
  statusSubresource: true,
};

/** `poddisruptionbudgets` in `policy/v1`. */
export type PodDisruptionBudget = Builtin<k8s.V1PodDisruptionBudget, 'policy/v1', 'PodDisruptionBudget'>;
export const PodDisruptionBudget: Kind<PodDisruptionBudget> = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  plural: 'poddisruptionbudgets',
  namespaced: true,
  statusSubresource: true,
};

/** `clusterrolebindings` in `rbac.authorization.k8s.io/v1`. */
export type ClusterRoleBinding = Builtin<
  k8s.V1ClusterRoleBinding,
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding'
>;
export const ClusterRoleBinding: Kind<ClusterRoleBinding> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRoleBinding',
  plural: 'clusterrolebindings',
  namespaced: false,
};

/** `clusterroles` in `rbac.authorization.k8s.io/v1`. */
export type ClusterRole = Builtin<k8s.V1ClusterRole, 'rbac.authorization.k8s.io/v1', 'ClusterRole'>;
export const ClusterRole: Kind<ClusterRole> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  plural: 'clusterroles',
  namespaced: false,
};

/** `rolebindings` in `rbac.authorization.k8s.io/v1`. */
export type RoleBinding = Builtin<k8s.V1RoleBinding, 'rbac.authorization.k8s.io/v1', 'RoleBinding'>;
export const RoleBinding: Kind<RoleBinding> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'RoleBinding',
  plural: 'rolebindings',
  namespaced: true,
};

/** `roles` in `rbac.authorization.k8s.io/v1`. */
export type Role = Builtin<k8s.V1Role, 'rbac.authorization.k8s.io/v1', 'Role'>;
export const Role: Kind<Role> = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'Role',
  plural: 'roles',
  namespaced: true,
};

/** `csidrivers` in `storage.k8s.io/v1`. */
export type CSIDriver = Builtin<k8s.V1CSIDriver, 'storage.k8s.io/v1', 'CSIDriver'>;
export const CSIDriver: Kind<CSIDriver> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIDriver',
  plural: 'csidrivers',
  namespaced: false,
};

/** `csinodes` in `storage.k8s.io/v1`. */
export type CSINode = Builtin<k8s.V1CSINode, 'storage.k8s.io/v1', 'CSINode'>;
export const CSINode: Kind<CSINode> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSINode',
  plural: 'csinodes',
  namespaced: false,
};

/** `csistoragecapacities` in `storage.k8s.io/v1`. */
export type CSIStorageCapacity = Builtin<k8s.V1CSIStorageCapacity, 'storage.k8s.io/v1', 'CSIStorageCapacity'>;
export const CSIStorageCapacity: Kind<CSIStorageCapacity> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIStorageCapacity',
  plural: 'csistoragecapacities',
  namespaced: true,
};

/** `storageclasses` in `storage.k8s.io/v1`. */
export type StorageClass = Builtin<k8s.V1StorageClass, 'storage.k8s.io/v1', 'StorageClass'>;
export const StorageClass: Kind<StorageClass> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  plural: 'storageclasses',
  namespaced: false,
};

/** `volumeattachments` in `storage.k8s.io/v1`. */
export type VolumeAttachment = Builtin<k8s.V1VolumeAttachment, 'storage.k8s.io/v1', 'VolumeAttachment'>;
export const VolumeAttachment: Kind<VolumeAttachment> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'VolumeAttachment',
  plural: 'volumeattachments',
  namespaced: false,
  statusSubresource: true,
};

/** `volumeattributesclasses` in `storage.k8s.io/v1`. */
export type VolumeAttributesClass = Builtin<k8s.V1VolumeAttributesClass, 'storage.k8s.io/v1', 'VolumeAttributesClass'>;
export const VolumeAttributesClass: Kind<VolumeAttributesClass> = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'VolumeAttributesClass',
  plural: 'volumeattributesclasses',
  namespaced: false,
};

/** `mutatingwebhookconfigurations` in `admissionregistration.k8s.io/v1`. */
export type MutatingWebhookConfiguration = Builtin<
  k8s.V1MutatingWebhookConfiguration,
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration'
>;
export const MutatingWebhookConfiguration: Kind<MutatingWebhookConfiguration> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  plural: 'mutatingwebhookconfigurations',
  namespaced: false,
};

/** `validatingadmissionpolicies` in `admissionregistration.k8s.io/v1`. */
export type ValidatingAdmissionPolicy = Builtin<
  k8s.V1ValidatingAdmissionPolicy,
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicy'
>;
export const ValidatingAdmissionPolicy: Kind<ValidatingAdmissionPolicy> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicy',
  plural: 'validatingadmissionpolicies',
  namespaced: false,
  statusSubresource: true,
};

/** `validatingadmissionpolicybindings` in `admissionregistration.k8s.io/v1`. */
export type ValidatingAdmissionPolicyBinding = Builtin<
  k8s.V1ValidatingAdmissionPolicyBinding,
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicyBinding'
>;
export const ValidatingAdmissionPolicyBinding: Kind<ValidatingAdmissionPolicyBinding> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicyBinding',
  plural: 'validatingadmissionpolicybindings',
  namespaced: false,
};

/** `validatingwebhookconfigurations` in `admissionregistration.k8s.io/v1`. */
export type ValidatingWebhookConfiguration = Builtin<
  k8s.V1ValidatingWebhookConfiguration,
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration'
>;
export const ValidatingWebhookConfiguration: Kind<ValidatingWebhookConfiguration> = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  plural: 'validatingwebhookconfigurations',
  namespaced: false,
};

/** `customresourcedefinitions` in `apiextensions.k8s.io/v1`. */
export type CustomResourceDefinition = Builtin<
  k8s.V1CustomResourceDefinition,
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition'
>;
export const CustomResourceDefinition: Kind<CustomResourceDefinition> = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
  statusSubresource: true,
};

/** `priorityclasses` in `scheduling.k8s.io/v1`. */
export type PriorityClass = Builtin<k8s.V1PriorityClass, 'scheduling.k8s.io/v1', 'PriorityClass'>;
export const PriorityClass: Kind<PriorityClass> = {
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  plural: 'priorityclasses',
  namespaced: false,
};

/** `leases` in `coordination.k8s.io/v1`. */
export type Lease = Builtin<k8s.V1Lease, 'coordination.k8s.io/v1', 'Lease'>;
export const Lease: Kind<Lease> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
};

/** `runtimeclasses` in `node.k8s.io/v1`. */
export type RuntimeClass = Builtin<k8s.V1RuntimeClass, 'node.k8s.io/v1', 'RuntimeClass'>;
export const RuntimeClass: Kind<RuntimeClass> = {
  apiVersion: 'node.k8s.io/v1',
  kind: 'RuntimeClass',
  plural: 'runtimeclasses',
  namespaced: false,
};

/** `endpointslices` in `discovery.k8s.io/v1`. */
export type EndpointSlice = Builtin<k8s.V1EndpointSlice, 'discovery.k8s.io/v1', 'EndpointSlice'>;
export const EndpointSlice: Kind<EndpointSlice> = {
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  plural: 'endpointslices',
  namespaced: true,
};

/** `deviceclasses` in `resource.k8s.io/v1`. */
export type DeviceClass = Builtin<k8s.V1DeviceClass, 'resource.k8s.io/v1', 'DeviceClass'>;
export const DeviceClass: Kind<DeviceClass> = {
  apiVersion: 'resource.k8s.io/v1',
  kind: 'DeviceClass',
  plural: 'deviceclasses',
  namespaced: false,
};

/** `resourceclaims` in `resource.k8s.io/v1`. */
export type ResourceClaim = Builtin<k8s.ResourceV1ResourceClaim, 'resource.k8s.io/v1', 'ResourceClaim'>;
export const ResourceClaim: Kind<ResourceClaim> = {
  apiVersion: 'resource.k8s.io/v1',
  kind: 'ResourceClaim',
  plural: 'resourceclaims',
  namespaced: true,
  statusSubresource: true,
};

/** `resourceclaimtemplates` in `resource.k8s.io/v1`. */
export type ResourceClaimTemplate = Builtin<k8s.V1ResourceClaimTemplate, 'resource.k8s.io/v1', 'ResourceClaimTemplate'>;
export const ResourceClaimTemplate: Kind<ResourceClaimTemplate> = {
  apiVersion: 'resource.k8s.io/v1',
  kind: 'ResourceClaimTemplate',
  plural: 'resourceclaimtemplates',
  namespaced: true,
};

/** `resourceslices` in `resource.k8s.io/v1`. */
export type ResourceSlice = Builtin<k8s.V1ResourceSlice, 'resource.k8s.io/v1', 'ResourceSlice'>;
export const ResourceSlice: Kind<ResourceSlice> = {
  apiVersion: 'resource.k8s.io/v1',
  kind: 'ResourceSlice',
  plural: 'resourceslices',
  namespaced: false,
};

/** `flowschemas` in `flowcontrol.apiserver.k8s.io/v1`. */
export type FlowSchema = Builtin<k8s.V1FlowSchema, 'flowcontrol.apiserver.k8s.io/v1', 'FlowSchema'>;
export const FlowSchema: Kind<FlowSchema> = {
  apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
  kind: 'FlowSchema',
  plural: 'flowschemas',
  namespaced: false,
  statusSubresource: true,
};

/** `prioritylevelconfigurations` in `flowcontrol.apiserver.k8s.io/v1`. */
export type PriorityLevelConfiguration = Builtin<
  k8s.V1PriorityLevelConfiguration,
  'flowcontrol.apiserver.k8s.io/v1',
  'PriorityLevelConfiguration'
>;
export const PriorityLevelConfiguration: Kind<PriorityLevelConfiguration> = {
  apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
  kind: 'PriorityLevelConfiguration',
  plural: 'prioritylevelconfigurations',
  namespaced: false,
  statusSubresource: true,
};

/** A part of a Pod, for functions that build one. */
export type PodTemplateSpec = Wire<k8s.V1PodTemplateSpec>;

/** A part of a Pod, for functions that build one. */
export type PodSpec = Wire<k8s.V1PodSpec>;

/** A part of a Pod, for functions that build one. */
export type Container = Wire<k8s.V1Container>;

/** A part of a Pod, for functions that build one. */
export type EnvVar = Wire<k8s.V1EnvVar>;

/** A part of a Pod, for functions that build one. */
export type Volume = Wire<k8s.V1Volume>;

/** A part of a Pod, for functions that build one. */
export type ResourceRequirements = Wire<k8s.V1ResourceRequirements>;

/** A part of a Pod, for functions that build one. */
export type VolumeMount = Wire<k8s.V1VolumeMount>;

/** A part of a Pod, for functions that build one. */
export type ContainerPort = Wire<k8s.V1ContainerPort>;

/** A part of a Pod, for functions that build one. */
export type Probe = Wire<k8s.V1Probe>;

/** A part of a Service, for functions that build one. */
export type ServicePort = Wire<k8s.V1ServicePort>;

/** A part of a Role, for functions that build one. */
export type PolicyRule = Wire<k8s.V1PolicyRule>;

/** A part of a RoleBinding, for functions that build one. */
export type Subject = Wire<k8s.RbacV1Subject>;
