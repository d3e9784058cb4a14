import type { TestProject } from 'vitest/node';
import { startCluster } from '../../../testkit/index.js';
import { installedCrds } from './test-crds.js';

declare module 'vitest' {
  interface ProvidedContext {
    cluster: { kubeconfig: string; hasGarbageCollector: boolean };
  }
}

/** Starts the control plane that the cluster tests share, each in a namespace of its own. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const cluster = await startCluster({ crds: ['crds', 'test/release/project/crds', ...installedCrds] });
  project.provide('cluster', { kubeconfig: cluster.kubeconfig, hasGarbageCollector: cluster.hasGarbageCollector });
  return () => cluster.stop();
}
