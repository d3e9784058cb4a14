export { checkOperator, type CheckOptions } from './check-operator.js';
export { eventually } from './eventually.js';
export type { FaultProxy, Heal, Hold, ProxiedRequest, RequestFilter } from './fault-proxy.js';
export type { Manifests } from './manifests.js';
export { startCluster, type ClusterSetup, type TestCluster, type TestOperatorOptions } from './test-cluster.js';
export type { LogLine, SettleOptions, TestOperator } from './test-operator.js';
export { liveObject, testContext, type LiveInput } from './unit.js';
