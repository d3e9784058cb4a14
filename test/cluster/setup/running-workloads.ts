import { startCluster, type TestCluster } from 'crdsmith/testing';
import { afterAll, beforeAll, test as base } from 'vitest';
import { needsGarbageCollector, Scene } from './scene.js';
import { crdOf, Widget } from './test-crds.js';

/** A cluster whose workloads run. Each test file that imports this gets one of its own. */
export let cluster: TestCluster;
beforeAll(async () => void (cluster = await startCluster({ crds: crdOf(Widget), workloads: true })));
afterAll(() => cluster.stop());

/** A test with a scene on that cluster. */
export const test = base.extend<{ t: Scene }>({
  t: async ({ skip }, use) => {
    needsGarbageCollector(skip);
    await use(await Scene.on(cluster));
  },
});
