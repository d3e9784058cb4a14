// Whatever has happened to an object, it ends as a fresh creation does, or Ready says why it cannot. Then all is quiet.
// HISTORY_SEEDS=1-50 runs more seeds, and HISTORY_KINDS=Service,Pod fewer kinds.
import { absent } from 'crdsmith';
import { eventually, type TestOperator } from 'crdsmith/testing';
import { expect } from 'vitest';
import { diffValues } from '../../runtime/kube/diff.js';
import { Random } from '../chaos/random.js';
import { mutate } from './histories/edits.js';
import { forms } from './histories/forms.js';
import { dependentName, History, legacyManager } from './histories/history.js';
import type { Primary, Sketch } from './setup/define.js';
import { needsGarbageCollector, test, type Scene } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';
import { mutatingWebhook } from './setup/webhook.js';

const [first, last = first] = (process.env.HISTORY_SEEDS ?? '1-3').split('-').map(Number);
const seeds = Array.from({ length: last! - first! + 1 }, (_, i) => first! + i);
const chosen = process.env.HISTORY_KINDS?.split(',');
const stepsInHistory = 6;

const sketch: Sketch = {
  replaces: { fieldManagers: [legacyManager] },
  dependents: Object.fromEntries(
    [...forms.keys()].flatMap((kind) =>
      ['apply', 'recreate'].map((update) => {
        const name = dependentName(kind, update);
        const desired = ({ spec }: Primary) => (spec.target === name ? JSON.parse(spec.value!) : absent);
        return [name, { kind: kind.kind, update, adopt: true, desired, ready: () => true as const }];
      }),
    ),
  ),
};

/** Waits until every primary has been reconciled as it is now, and either is ready or has failed. */
async function atRest(t: Scene, operator: TestOperator): Promise<void> {
  const {
    cluster: { caches },
    controllers,
  } = operator.runningOperator!;
  await eventually(async () => {
    const before = operator.reconciles;
    for (const cache of caches.all) {
      for (const { metadata } of await t.cluster.admin.list(cache.spec.kind, {
        namespace: t.namespace,
        labelSelector: cache.spec.labelSelector,
      }))
        expect(cache.get(`${t.namespace}/${metadata.name}`)?.metadata.resourceVersion).toBe(metadata.resourceVersion);
    }
    for (const { metadata, status } of await t.cluster.client.list(Widget, t)) {
      expect(status?.observedGeneration).toBe(metadata.generation);
      expect(status?.conditions?.[0]?.reason, status?.conditions?.[0]?.message).not.toBe('DependentNotReady');
    }
    expect(controllers[0]!.queue.depth + controllers[0]!.queue.active).toBe(0);
    expect(operator.reconciles).toBe(before);
  }, 90_000);
}

test.for(seeds)(
  'random histories of every kind end as fresh creations (seed %i)',
  async (seed, { t, skip, onTestFinished }) => {
    needsGarbageCollector(skip);
    const twin = await t.cluster.createNamespace();
    await mutatingWebhook(
      t,
      onTestFinished,
      (object, operation) =>
        object.metadata.name?.startsWith('mutated-') && object.kind !== 'Widget' && mutate(object, operation),
      [t.namespace, twin],
    );
    const histories = [...forms.keys()].flatMap((kind, i) =>
      (chosen?.includes(kind.kind) ?? true) ? new History(t, kind, new Random(seed * 1000 + i)) : [],
    );
    // A failure is not retried here, so that one which a retry would have hidden shows.
    const operator = await t.start(sketch, { admin: true, retry: { initial: 600_000, max: 600_000 } });
    await Promise.all(histories.map((history) => history.begin()));
    for (let step = 0; step < stepsInHistory; step++) {
      await atRest(t, operator);
      await Promise.all(histories.map((history) => history.step()));
    }
    await atRest(t, operator);

    const failures: string[] = [];
    const endings = await Promise.all(
      histories.map((history) =>
        history.judge(twin).catch((error: Error & { actual?: unknown; expected?: unknown }) => {
          const differences = diffValues(error.expected, error.actual).map((x) => `\n  ${JSON.stringify(x)}`);
          failures.push(
            `${history.name}: ${error.message}${differences.join('')}\nafter\n  ${history.steps.join('\n  ')}`,
          );
        }),
      ),
    );
    if (failures.length > 0) throw new Error(failures.join('\n\n'));
    if (!chosen)
      expect(endings.filter((ending) => ending === 'converged').length).toBeGreaterThan(histories.length / 2);

    const versions = () => Promise.all(histories.map((history) => history.version()));
    const [before, writes] = [await versions(), t.proxy.writes.length];
    operator.resync();
    await atRest(t, operator);
    await operator.stop().then(() => operator.start());
    await atRest(t, operator);
    expect(t.proxy.writes.slice(writes).map(({ method, path }) => `${method} ${path}`)).toEqual([]);
    expect(await versions()).toEqual(before);
  },
);
