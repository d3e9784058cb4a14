export { checkOperator, type CheckOptions } from './check-operator.js';
export { eventually } from './eventually.js';
export type { FaultProxy, ProxiedRequest } from './fault-proxy.js';
export type { Kubelet } from './kubelet/kubelet.js';
export type { PodProgram } from './kubelet/pod-process.js';
export type { PodFilter } from './kubelet/pod-rules.js';
export { startCluster, type TestCluster, type TestOperatorOptions } from './test-cluster.js';
export type { TestOperator } from './test-operator.js';
export { liveObject, testContext } from './unit.js';
