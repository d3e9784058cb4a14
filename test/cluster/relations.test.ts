import {
  byAnnotation,
  byLabel,
  byOwner,
  index,
  labelsChanged,
  PerPrimaryPollingSource,
  PollingSource,
  Source,
  type SourceContext,
} from 'crdsmith';
import { Secret } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import type { Ctx, Primary, Sketch, TestModel } from './setup/define.js';
import { nothingHappens, test } from './setup/scene.js';
import { Part, Widget } from './setup/test-crds.js';

/** Puts the names that a relation gives into status, and notes who was reconciled. */
function reporting(relation: string, woken: string[] = []): Sketch['reconcile'] {
  return ({ metadata }: Primary, context: Ctx) => {
    woken.push(metadata.name);
    return { status: { found: ([context.get(relation) ?? []].flat() as Primary[]).map((x) => x.metadata.name) } };
  };
}

const byNames = ({ spec }: Primary) => spec.names?.map((name) => ({ name }));

describe.concurrent('references', () => {
  test('many to many, a change wakes those that name it and no others, also after a spec edit', async ({ t }) => {
    const woken: string[] = [];
    await t.widget('w', { names: ['b', 'a'] });
    await t.create(Part, 'a');
    await t.widget('x', { names: ['b'] });
    await t.widget('y', { names: ['c'] });
    const operator = await t.start({
      references: { parts: { kind: 'Part', many: true, map: byNames } },
      reconcile: reporting('parts', woken),
    });
    const wakes = async (action: () => Promise<unknown>) => {
      await operator.settled();
      woken.length = 0;
      await action();
      await operator.settled();
      return woken.toSorted();
    };
    expect(await wakes(() => t.create(Part, 'b'))).toEqual(['w', 'x']);
    expect((await t.status())?.found).toEqual(['a', 'b']);
    await t.edit({ names: ['c'] });
    expect(await wakes(() => t.cluster.client.patchStatus(Part, t.key('b'), { note: 'x' }))).toEqual(['x']);
    expect(await wakes(() => t.create(Part, 'c'))).toEqual(['w', 'y']);
    expect(await wakes(() => t.delete(Part, 'b'))).toEqual(['x']);
  });

  test.for([
    { matchLabels: { tier: 'web' } },
    { matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['db'] }] },
  ])('a selector follows labels (%#)', async (selector, { t }) => {
    await t.widget();
    const operator = await t.start({
      references: { parts: { kind: 'Part', many: true, map: () => ({ selector }) } },
      reconcile: reporting('parts'),
    });
    for (const name of ['a', 'b']) await t.create(Part, name, {}, { labels: { tier: 'web' } });
    await operator.settled();
    expect((await t.status())?.found).toEqual(['a', 'b']);
    await t.patch(Part, 'a', { metadata: { labels: { tier: 'db' } } });
    await operator.settled();
    expect((await t.status())?.found).toEqual(['b']);
  });

  test.for([undefined, 'any'])('another namespace is reached only on request (%s)', async (namespace, { t }) => {
    const other = await t.cluster.createNamespace();
    await t.widget();
    await t.start({
      references: { part: { kind: 'Part', namespace, map: () => ({ name: 'p', namespace: other }) } },
      reconcile: reporting('part'),
    });
    await t.create(Part, 'p', {}, { namespace: other });
    if (namespace) await eventually(async () => expect((await t.status())?.found).toEqual(['p']));
    else await eventually(async () => expect((await t.ready())?.message).toContain('Set "namespace: any"'));
  });

  test('a mapper that throws fails only its own primary', async ({ t }) => {
    await t.widget('bad');
    await t.widget('w', { names: [] });
    await t.start({ references: { part: { kind: 'Part', map: ({ spec }) => ({ name: spec.names!.join() }) } } });
    await eventually(async () => expect((await t.ready('bad'))?.message).toContain('The mapper "part" failed'));
    await eventually(async () => expect(await t.ready()).toMatchObject({ status: 'True' }));
  });

  test('trigger: false and a relation filter wake nobody, and the object is still readable', async ({ t }) => {
    await t.widget();
    await t.create(Part, 'filtered');
    const operator = await t.start({
      options: { relationFilters: { filtered: labelsChanged } },
      references: {
        quiet: { kind: 'Part', trigger: false, map: () => ({ name: 'quiet' }) },
        filtered: { kind: 'Part', map: () => ({ name: 'filtered' }) },
      },
      reconcile: reporting('quiet'),
    });
    await operator.settled();
    await t.create(Part, 'quiet');
    await t.patch(Part, 'filtered', { spec: { a: 1 } });
    await operator.settled();
    expect(operator.reconciles).toBe(1);
    await t.patch(Part, 'filtered', { metadata: { labels: { a: 'b' } } });
    await operator.settled();
    expect((await t.status())?.found).toEqual(['quiet']);
  });

  test.for([
    { cache: undefined, gets: 2, watched: true, value: 'Yg==' },
    { cache: 'full', gets: 0, watched: true, value: 'Yg==' },
    { cache: 'metadata', gets: 0, watched: true, value: undefined },
    { cache: 'none', gets: 3, watched: false, value: 'Yg==' },
  ])('a Secret with cache $cache is read $gets times', async ({ cache, gets, watched, value }, { t }) => {
    let seen: unknown;
    await t.create(Secret, 's', { stringData: { key: 'a' } });
    await t.widget();
    const operator = await t.start({
      references: { secret: { kind: 'Secret', cache, map: () => ({ name: 's' }) } },
      reconcile: (_, { get }) => void (seen = (get('secret') as Secret).data?.key),
    });
    await operator.settled();
    operator.resync();
    await operator.settled();
    await t.patch(Secret, 's', { stringData: { key: 'b' } });
    if (!watched) operator.resync();
    await operator.settled();
    expect(seen).toEqual(value);
    expect(t.proxy.requests.filter(({ path }) => path.endsWith('secrets/s'))).toHaveLength(gets);
    const cached = operator
      .runningOperator!.cluster.caches.all.find(({ spec }) => spec.kind.kind === 'Secret')
      ?.get(`${t.namespace}/s`);
    expect(!!cached, 'it is cached').toBe(watched);
    expect(!!cached?.data, 'its data is cached').toBe(cache === 'full');
  });
});

describe.concurrent('referrers', () => {
  test('one that moves wakes both primaries, and one whose mapper throws stays where it was', async ({ t }) => {
    await t.widget('a');
    await t.widget('b');
    await t.create(Part, 'p', { spec: { target: 'a' } });
    const operator = await t.start({
      referrers: { parts: { kind: 'Part', map: ({ spec }) => ({ name: spec.target!.trim() }) } },
      reconcile: reporting('parts'),
    });
    const found = async () =>
      operator.settled().then(async () => [(await t.status('a'))?.found, (await t.status('b'))?.found]);
    expect(await found()).toEqual([['p'], []]);
    await t.patch(Part, 'p', { spec: { target: 'b' } });
    expect(await found()).toEqual([[], ['p']]);
    await t.patch(Part, 'p', { spec: { target: null } });
    await t.create(Part, 'q', { spec: { target: 'a' } });
    expect(await found()).toEqual([['q'], ['p']]);
    expect(operator.logs.find(({ level }) => level === 'error')?.msg).toContain(
      `The mapper "parts" failed on Part ${t.namespace}/p`,
    );
  });

  test.for(['owner', 'label', 'annotation'] as const)('the ready-made mapper by %s', async (how, { t }) => {
    const { apiVersion, kind, metadata } = await t.widget();
    const map = { owner: byOwner(Widget), label: byLabel('widget'), annotation: byAnnotation('widget') }[how];
    await t.create(Part, 'none');
    await t.create(Part, 'owner', {}, { ownerReferences: [{ apiVersion, kind, name: 'w', uid: metadata.uid }] });
    await t.create(Part, 'label', {}, { labels: { widget: 'w' } });
    await t.create(Part, 'annotation', {}, { annotations: { widget: `${t.namespace}/w` } });
    await (
      await t.start({ referrers: { parts: { kind: 'Part', cache: 'metadata', map } }, reconcile: reporting('parts') })
    ).settled();
    expect((await t.status())?.found).toEqual([how]);
  });

  test("an author's index is filled before the first reconcile", async ({ t }) => {
    const byValue = index(Widget, ({ spec }) => [spec.value!]);
    for (const [name, value] of [
      ['w', 'x'],
      ['same', 'x'],
      ['other', 'y'],
    ])
      await t.widget(name, { value });
    const reconcile = ({ spec }: Primary, { lookup }: Ctx) => ({
      status: { found: lookup(byValue, spec.value!).map((x) => x.metadata.name) },
    });
    await (await t.start({ options: { indexes: [byValue] }, reconcile })).settled();
    expect((await t.status())?.found).toEqual(['same', 'w']);
  });
});

describe.concurrent('sources', () => {
  test.for(['all', 'each'])(
    'polling for %s triggers the primaries whose answer changed, and stops with the operator',
    async (mode, { t }) => {
      const answers: Record<string, number> = { w: 0, other: 0 };
      const woken: string[] = [];
      let polls = 0;
      class All extends PollingSource<TestModel> {
        override readonly interval = 20;
        poll = async () => (polls++, Object.entries(answers).map(([name, value]) => [t.key(name), value] as const));
      }
      class Each extends PerPrimaryPollingSource<TestModel> {
        override readonly interval = 20;
        poll = async ({ metadata }: Pick<Primary, 'metadata'>) => (polls++, answers[metadata.name]);
      }
      await t.widget();
      await t.widget('other');
      const operator = await t.start({
        listeners: { feed: mode === 'all' ? All : Each },
        reconcile: ({ metadata }) => void woken.push(metadata.name),
      });
      await eventually(() => expect(polls).toBeGreaterThan(4));
      await operator.settled();
      woken.length = 0;
      answers.w = 1;
      await eventually(() => expect(woken).toEqual(['w']));
      await operator.stop();
      const last = polls;
      await nothingHappens();
      expect(polls).toEqual(last);
      expect(woken).toEqual(['w']);
    },
  );

  test('a listener triggers on demand, and is run again after it throws', async ({ t }) => {
    const contexts: SourceContext<TestModel>[] = [];
    class Inbound extends Source<TestModel> {
      async run(context: SourceContext<TestModel>) {
        if (contexts.push(context) === 1) throw new Error('broker down');
      }
    }
    await t.widget();
    const operator = await t.start({ listeners: { hook: Inbound } });
    await eventually(() => expect(contexts).toHaveLength(2));
    await operator.settled();
    expect(contexts[1]!.trigger(t.key('w'))).toBe(true);
    expect(contexts[1]!.trigger(t.key('none'))).toBe(false);
    await operator.settled();
    expect(operator.reconciles).toBe(2);
    await operator.stop();
    expect(contexts[1]!.signal.aborted).toBe(true);
  });
});
