import { Namespace } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import type { Sketch } from './setup/define.js';
import { annotate, Rollout } from './setup/rollout.js';
import { needsGarbageCollector, reconcileAfter, test, versionChecks, type Scene } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';

const reaches = (t: Scene, version: string) =>
  eventually(async () => expect((await t.status())?.version).toBe(version));
const stalled = async (t: Scene) => (await t.status())?.conditions?.find(({ type }) => type === 'Stalled');

describe.concurrent('an operation', () => {
  test('runs once for each change of its key, at one write for each step, and is then quiet', async ({ t }) => {
    const rollout = new Rollout();
    await t.widget('w', { value: '1' });
    const operator = await t.start(rollout.sketch());
    await reaches(t, '1');
    // The start, two steps, two waits and the end.
    expect(t.writesTo('configmaps')).toHaveLength(6);
    await t.announces(operator, 'OperationStarted');
    await t.announces(operator, 'OperationFinished');
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    for (const value of ['2', '1']) await t.edit({ value }).then(() => reaches(t, value));
    expect(rollout.calls).toEqual(['a@1', 'b@1', 'a@2', 'b@2', 'a@1', 'b@1']);
    expect(rollout.keys.get('a@1')!.size, 'the keys of one step in two runs').toBe(2);
    expect([...rollout.keys.get('a@2')!][0]).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/);
  });

  test('waits without a worker or a request, keeps its input, and goes on after a restart', async ({ t }) => {
    const rollout = new Rollout();
    rollout.down.add('a@1');
    for (const name of ['w', 'other']) await t.widget(name, { value: name === 'w' ? '1' : '2' });
    const operator = await t.start(rollout.sketch({}, { every: 50 }), { concurrency: 1 });
    await t.says('upgrade waits until a is back: it does not answer');
    await eventually(async () => expect(await t.status('other')).toMatchObject({ version: '2' }));
    expect(await t.ready()).toMatchObject({ status: 'False', reason: 'Waiting' });
    await reconcileAfter(operator, () => undefined);
    const [requests, reconciles] = [t.proxy.requests.length, operator.reconciles];
    await eventually(() => expect(operator.reconciles).toBeGreaterThan(reconciles + 5));
    const made = t.proxy.requests.slice(requests).filter((x) => !x.watch && !versionChecks(x));
    expect(made.filter(({ path }) => /widgets|configmaps/.test(path))).toEqual([]);
    expect(operator.failures).toEqual([]);

    await operator.crash();
    await t.edit({ names: ['x'] });
    rollout.down.clear();
    await operator.start();
    await reaches(t, '1');
    expect(rollout.calls.filter((call) => call.endsWith('@1'))).toEqual(['a@1', 'b@1']);
  });

  test.for([
    ['request', ['a@1', 'a@1', 'b@1']],
    ['response', ['a@1', 'b@1']],
  ] as const)(
    'repeats a step, with its key, only if a crash came before its record (%s)',
    async ([at, calls], { t }) => {
      const rollout = new Rollout();
      const recording = t.proxy.hold(({ write, body }) => write && body.includes('move a'), at);
      await t.widget('w', { value: '1' });
      const operator = await t.start(rollout.sketch());
      await recording.reached;
      await operator.crash();
      await operator.start();
      await reaches(t, '1');
      expect(rollout.calls).toEqual(calls);
      expect(rollout.keys.get('a@1')!.size).toBe(1);
    },
  );

  test('does not repeat a step whose record the cache has not heard of', async ({ t }) => {
    const rollout = new Rollout();
    const recording = t.proxy.hold(({ write, body }) => write && body.includes('move a'), 'response');
    const events = t.proxy.holdEvents(({ path }) => path.includes('configmaps'));
    await t.widget('w', { value: '1' });
    await t.start(rollout.sketch());
    await recording.reached;
    t.proxy.cut(({ write }) => write);
    await reaches(t, '1');
    events.release();
    expect(rollout.calls).toEqual(['a@1', 'b@1']);
  });

  test('starts no step for a primary that was deleted during the last one', async ({ t }) => {
    const rollout = new Rollout();
    const recording = t.proxy.hold(({ write, body }) => write && body.includes('a is back'), 'response');
    await t.widget('w', { value: '1' });
    const operator = await t.start(rollout.sketch());
    await recording.reached;
    const events = t.proxy.holdEvents();
    await t.delete(Widget, 'w');
    await reconcileAfter(operator, recording.release);
    events.release();
    expect(rollout.calls).toEqual(['a@1']);
  });

  test('goes on under a version that adds, drops and reorders steps', async ({ t }) => {
    const calls: string[] = [];
    const version = (names: string[], ends: boolean): Sketch => ({
      state: 'secret',
      async reconcile(_, context) {
        const outcome = await context.operation('setup', { key: 1 }, async (op) => {
          const results: number[] = [];
          for (const name of names) results.push(await op.step(name, () => calls.push(name)));
          await op.until('it ends', () => ends);
          return results.join();
        });
        return outcome.state === 'done' ? { status: { version: outcome.value } } : { waiting: outcome.reason };
      },
    });
    await t.widget();
    const old = await t.start(version(['a', 'b', 'c'], false));
    await t.says('setup waits until it ends');
    await old.stop();
    await t.start(version(['c', 'new', 'a'], true));
    await reaches(t, '3,4,1');
    expect(calls).toEqual(['a', 'b', 'c', 'new']);
  });

  test('runs no step, and holds nothing up, where a namespace goes before there is a state object', async ({
    t,
    skip,
  }) => {
    needsGarbageCollector(skip);
    const seen: string[] = [];
    await t.widget();
    const operator = await t.start(
      {
        state: 'configMap',
        async onCleanup(_, context) {
          const { state } = await context.operation('last', { key: 1 }, (op) =>
            op.step('save', () => seen.push('step')),
          );
          seen.push(state);
        },
      },
      { admin: true },
    );
    await operator.settled();
    await t.cluster.client.delete(Namespace, { name: t.namespace });
    await t.vanishes(Widget, 'w');
    expect(new Set(seen)).toEqual(new Set(['aborted']));
  });

  test('can hold a deletion up from cleanup', async ({ t }) => {
    let saved = false;
    await t.widget();
    const operator = await t.start({
      state: 'configMap',
      async onCleanup(_, context) {
        const last = await context.operation('last-backup', { key: 1 }, (op) =>
          op.until('it is saved', () => saved, { every: 50 }),
        );
        if (last.state !== 'done') return { waiting: last.reason };
      },
    });
    await operator.settled();
    await t.delete(Widget, 'w');
    await t.says('last-backup waits until it is saved');
    saved = true;
    await t.vanishes(Widget, 'w');
  });
});

describe.concurrent('when the key changes half way', () => {
  async function halfWay(t: Scene, sketch: (rollout: Rollout) => Sketch) {
    const rollout = new Rollout();
    rollout.down.add('b@1');
    await t.widget('w', { value: '1' });
    const operator = await t.start(sketch(rollout));
    await t.says('until b is back');
    return { rollout, operator };
  }

  test('the old run ends first, by default', async ({ t }) => {
    const { rollout, operator } = await halfWay(t, (x) => x.sketch({}, { every: 50 }));
    await reconcileAfter(operator, () => t.edit({ value: '2' }));
    rollout.down.clear();
    await reaches(t, '2');
    expect(rollout.calls).toEqual(['a@1', 'b@1', 'a@2', 'b@2']);
  });

  test.for(['finish', 'restart'] as const)(
    'the new run gets input from after the old one (%s)',
    async (onKeyChange, { t }) => {
      const world = { changes: 0 };
      const inputs: number[] = [];
      await t.widget('w', { value: '1' });
      await t.start({
        state: 'configMap',
        async reconcile({ spec }, context) {
          const outcome = await context.operation(
            'job',
            { key: spec.value, input: world.changes, onKeyChange },
            async (op) => {
              await op.step('first', () => inputs.push(op.input), { undo: () => world.changes++ });
              await op.until('it is open', () => spec.value === '2');
              await op.step('last', () => world.changes++);
              return op.key;
            },
          );
          return outcome.state === 'done' ? { status: { version: outcome.value } } : { waiting: outcome.reason };
        },
      });
      await t.says('until it is open');
      await t.edit({ value: '2' });
      await reaches(t, '2');
      expect(inputs).toEqual([0, 1]);
    },
  );

  test('restart undoes in reverse, and sees that through after a crash and a change back', async ({ t }) => {
    const { rollout, operator } = await halfWay(t, (x) => x.sketch({ onKeyChange: 'restart' }));
    const firstUndone = t.proxy.hold(({ write, body }) => write && body.includes('undone'), 'response');
    await t.edit({ value: '2' });
    await firstUndone.reached;
    await operator.crash();
    await t.edit({ value: '1' });
    rollout.down.clear();
    await operator.start();
    await reaches(t, '1');
    expect(rollout.calls).toEqual(['a@1', 'b@1', 'undo b@1', 'undo a@1', 'a@1', 'b@1']);
    expect(await t.announces(operator, 'OperationRestarted')).toContain('Steps undone: 2');
  });

  test('restart stalls if the code no longer has an undo that is due, until the run is aborted', async ({ t }) => {
    const { rollout, operator } = await halfWay(t, (x) => x.sketch({ onKeyChange: 'restart' }));
    await operator.stop();
    await t.edit({ value: '2' });
    await t.start({
      state: 'configMap',
      async reconcile({ spec }, context) {
        const outcome = await context.operation('upgrade', { key: spec.value, onKeyChange: 'restart' }, (op) => op.key);
        return outcome.state === 'done' ? { status: { version: outcome.value } } : {};
      },
    });
    await t.says('upgrade cannot undo move b');
    await annotate(t, 'crdsmith/abort', 'upgrade');
    await reaches(t, '2');
    expect(rollout.calls).toEqual(['a@1', 'b@1']);
  });
});

describe.concurrent('a missed deadline', () => {
  async function stall(t: Scene, timeout = 100) {
    const rollout = new Rollout();
    rollout.down.add('a@1');
    await t.widget('w', { value: '1' });
    const operator = await t.start(rollout.sketch({}, { timeout }));
    await t.says(`upgrade has waited more than ${timeout / 1000} s until a is back: it does not answer`);
    return { rollout, operator };
  }

  test('shows as Stalled with no trigger, is announced once, and clears when the wait ends', async ({ t }) => {
    const { rollout, operator } = await stall(t);
    expect(await t.ready()).toMatchObject({ status: 'False', reason: 'Stalled' });
    expect(await stalled(t)).toMatchObject({ status: 'True', reason: 'OperationStalled' });
    await t.announces(operator, 'OperationStalled');
    expect(await t.requestsWhenIdle(operator)).toEqual([]);
    expect(operator.logs.filter(({ msg }) => msg.includes('has waited'))).toHaveLength(1);
    rollout.down.clear();
    operator.resync();
    await reaches(t, '1');
    expect(await stalled(t)).toBeUndefined();
    expect(await t.ready()).toMatchObject({ status: 'True' });
  });

  test('can be aborted, and then retried from where it was with its whole time', async ({ t }) => {
    const { rollout, operator } = await stall(t);
    await annotate(t, 'crdsmith/abort', 'upgrade');
    await t.says('upgrade was aborted');
    expect(await stalled(t)).toBeUndefined();
    rollout.down.clear();
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    await operator.stop();

    rollout.down.add('a@1');
    const since = Date.now();
    const patient = await t.start(rollout.sketch({}, { timeout: 600_000 }));
    await annotate(t, 'crdsmith/retry', 'upgrade');
    await t.says('upgrade waits until a is back');
    const recorded = t.proxy.writes.findLast(({ path }) => path.includes('configmaps'))!.body;
    expect(Date.parse(/since\\":\\"([^\\]+)/.exec(recorded)![1]!)).toBeGreaterThanOrEqual(since);
    rollout.down.clear();
    patient.resync();
    await reaches(t, '1');
    expect(rollout.calls).toEqual(['a@1', 'b@1']);
    expect(Object.keys((await t.get(Widget, 'w'))!.metadata.annotations!).join()).not.toMatch(/abort|retry/);
  });

  test('comes for a check that keeps throwing too', async ({ t }) => {
    const refused = () => Promise.reject(new Error('connection refused'));
    await t.widget();
    await t.start({
      state: 'configMap',
      reconcile: async (_, context) =>
        void (await context.operation('probe', { key: 1 }, (op) => op.until('it answers', refused, { timeout: 200 }))),
    });
    await t.says('probe has waited more than 0.2 s until it answers: connection refused');
    expect(await t.ready()).toMatchObject({ status: 'False', reason: 'Stalled' });
  });
});
