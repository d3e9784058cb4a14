import type { Operation } from 'crdsmith';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import type { Ctx, Sketch } from './setup/define.js';
import { annotate, editRecords, Rollout } from './setup/rollout.js';
import { reconcileAfter, test } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';

const running = (body: (op: Operation<number>) => unknown): Sketch => ({
  state: 'configMap',
  reconcile: async (_, context) => void (await context.operation('job', { key: 1 }, body)),
});

describe.concurrent('a fault in an operation is named, cannot be caught there, and repeats no step', () => {
  const circular: Record<string, unknown> = {};
  circular.self = circular;

  test.for<[string, (op: Operation<number>, act: <T>(result: T) => () => T) => Promise<unknown>]>([
    ['The step name "a" is used twice', (op, act) => op.step('a', act(1)).then(() => op.step('a', act(2)))],
    ['The step name "a" is used twice', (op, act) => op.step('a', act(1)).then(() => op.until('a', () => true))],
    ['"a" has run, but its result.at is an instance of Date', (op, act) => op.step('a', act({ at: new Date() }))],
    ['"a" has run, but its result.self is a circular reference', (op, act) => op.step('a', act(circular))],
    [
      '"a" has run, but its result has 40002 bytes, and the limit is 32768',
      (op, act) => op.step('a', act('x'.repeat(40_000))),
    ],
    [
      '"c" is called inside "b"',
      (op, act) => op.step('a', act(1)).then(() => op.step('b', () => op.until('c', () => false))),
    ],
    [
      'its result holds a Secret',
      (op, act) => op.step('a', act([{ apiVersion: 'v1', kind: 'Secret', data: { a: 'Yg==' } }])),
    ],
    [
      '"timeout" of "b" is NaN',
      (op, act) => op.step('a', act(1)).then(() => op.until('b', () => true, { timeout: NaN })),
    ],
  ])('%s', async ([message, body], { t }) => {
    const seen: string[] = [];
    const act =
      <T>(result: T) =>
      () => (seen.push('step'), result);
    await t.widget();
    const operator = await t.start(running((op) => body(op, act).catch(() => seen.push('catch'))));
    await t.says(message);
    await reconcileAfter(operator, () => operator.resync());
    await operator.settled();
    expect(seen).toEqual(['step']);
    expect(await t.ready()).toMatchObject({ status: 'False', reason: 'ReconcileFailed' });
  });

  test('a step whose result was lost runs again only when a person asks', async ({ t }) => {
    const results: unknown[] = [new Map(), 'fine'];
    await t.widget();
    await t.start(running((op) => op.step('a', () => results.shift())));
    await t.says('set crdsmith/retry');
    await annotate(t, 'crdsmith/retry', 'job');
    await eventually(async () => expect(await t.ready()).toMatchObject({ status: 'True' }));
    expect(results).toEqual([]);
  });

  test('a step that throws is retried with its key, and its catch never takes another path', async ({ t }) => {
    const seen: string[] = [];
    const flaky = ({ idempotencyKey }: { idempotencyKey: string }) => {
      if (seen.push(idempotencyKey) < 3) throw new Error('not now');
    };
    await t.widget();
    await t.start(running((op) => op.step('a', flaky).catch(() => seen.push('catch'))));
    await eventually(async () => expect(await t.ready()).toMatchObject({ status: 'True' }));
    expect(seen).toEqual([seen[0], seen[0], seen[0]]);
  });

  test('a step whose result was lost is not undone with nothing in its place', async ({ t }) => {
    const undone: unknown[] = [];
    await t.widget('w', { value: '1' });
    await t.start({
      state: 'configMap',
      reconcile: async ({ spec }, context) =>
        void (await context.operation('job', { key: spec.value, onKeyChange: 'restart' }, (op) =>
          op.step('a', () => new Date(), { undo: (result) => undone.push(result) }),
        )),
    });
    await t.says('"a" has run');
    await t.patch(Widget, 'w', { spec: { value: '2' }, metadata: { annotations: { 'crdsmith/retry': 'job' } } });
    await t.says('job cannot undo a, since its result was not recorded');
    expect(undone).toEqual([]);
  });

  test('a journal stops growing at its limit', async ({ t }) => {
    const calls: number[] = [];
    await t.widget();
    const operator = await t.start(
      running(async (op) => {
        for (let i = 0; i < 100; i++) await op.step(`s${i}`, () => (calls.push(i), 'x'.repeat(30_000)));
      }),
    );
    await t.says('would pass their limit of 262144 bytes');
    await reconcileAfter(operator, () => operator.resync());
    expect(calls).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  });

  test.for<[string, string, (text: string) => string]>([
    ['loses an entry', 'Someone has changed its journal', (text) => text.replace(/\{"name":"move a".*?\},/, '')],
    ['has another key', 'Someone has changed its journal', (text) => text.replace('"key":"1"', '"key":"0"')],
    ['is emptied', 'Someone has changed its journal', () => '{"crdsmith.operations":{"upgrade":{}}}'],
    ['is null', 'is not a map of maps of records', () => '{"crdsmith.operations":{"upgrade":null}}'],
    ['is cut short', 'does not hold valid JSON', (text) => text.slice(0, -5)],
  ])('a journal that %s is refused, and works again when it is put back', async ([, message, edit], { t }) => {
    const rollout = new Rollout();
    rollout.down.add('a@1');
    await t.widget('w', { value: '1' });
    const operator = await t.start(rollout.sketch());
    await t.says('until a is back');
    await operator.stop();
    let original = '';
    await editRecords(t, (text) => edit((original = text)));
    rollout.down.clear();
    await operator.start();
    await t.says(message);
    expect(rollout.calls).toEqual(['a@1']);

    // An editor may lay the text out anew.
    await editRecords(t, () => JSON.stringify(JSON.parse(original), undefined, 2).replaceAll('\n', '\r\n'));
    await eventually(() => expect(rollout.calls).toEqual(['a@1', 'b@1']));
  });

  test('a damaged journal can be given up, and the next key then runs', async ({ t }) => {
    const rollout = new Rollout();
    await t.widget('w', { value: '1' });
    const operator = await t.start(rollout.sketch());
    await operator.settled();
    await editRecords(t, (text) => text.replace('"done"', '"running"'));
    await operator.settled();
    await annotate(t, 'crdsmith/abort', 'upgrade');
    await t.says('upgrade was aborted');
    await t.edit({ value: '2' });
    await eventually(() => expect(rollout.calls).toEqual(['a@1', 'b@1', 'a@2', 'b@2']));
  });
});

describe.concurrent('a wrong call of context.operation', () => {
  const nothing = () => undefined;

  test.for<[string, Sketch['state'], (context: Ctx) => Promise<unknown>]>([
    ['needs state. Set "state: configMap" on Main', undefined, (x) => x.operation('a', { key: 1 }, nothing)],
    ['must be a letter and then', 'configMap', (x) => x.operation('a b', { key: 1 }, nothing)],
    ['its key is a bigint', 'configMap', (x) => x.operation('a', { key: 1n }, nothing)],
    ['its input[0] is a function', 'configMap', (x) => x.operation('a', { key: 1, input: [nothing] }, nothing)],
    ['its result is an instance of Set', 'configMap', (x) => x.operation('a', { key: 1 }, () => new Set())],
    [
      'called twice in one reconcile',
      'configMap',
      async (x) => [await x.operation('a', { key: 1 }, nothing), await x.operation('a', { key: 2 }, nothing)],
    ],
  ])('says: %s', async ([message, state, call], { t }) => {
    await t.widget();
    await t.start({ state, reconcile: async (_, context) => void (await call(context)) });
    await t.says(message);
  });
});
