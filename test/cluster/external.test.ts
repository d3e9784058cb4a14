import { PollingSource, TerminalError, type ExternalRef } from 'crdsmith';
import { ConfigMap, Namespace } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import type { AnyModel } from '../../runtime/model/definition.js';
import type { Primary } from './setup/define.js';
import { Outside } from './setup/outside.js';
import { gate, needsGarbageCollector, nothingHappens, test } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';

/** A dependent on the site `a` or `b` that the spec names. On `a`, a create may get no answer. */
function sited(answers = true) {
  const sites: Record<string, Map<string, { id: string; site: string }>> = { a: new Map(), b: new Map() };
  const it = {
    external: true,
    desired: ({ spec }: Primary) => ({ site: spec.value }),
    location: ({ site }: { site: string }) => site,
    async fetch({ location, idempotencyKey }: ExternalRef) {
      if (!sites[location!]) throw new TerminalError('no such site');
      return sites[location!]!.get(idempotencyKey);
    },
    async create({ site }: { site: string }, { idempotencyKey: id }: ExternalRef) {
      sites[site]!.set(id, { id, site });
      if (site === 'a' && !answers) throw new TerminalError('no answer');
      return { id, site };
    },
    delete: async ({ id, site }: { id: string; site: string }) => void sites[site]!.delete(id),
  };
  return { it, counts: () => Object.values(sites).map(({ size }) => size) };
}

describe.concurrent('external dependents', () => {
  test('one is created, updated, repaired by polling, and deleted with its primary', async ({ t }) => {
    const outside = new Outside();
    await t.widget('w', { value: 'a' });
    await t.start({ dependents: { it: outside.dependent({ pollInterval: 50 }) } });
    const holds = (value: string) => eventually(() => expect(outside.values()).toEqual([value]));
    await holds('a');
    await t.edit({ value: 'b' });
    await holds('b');
    outside.items.get('id-0')!.value = 'drift';
    await holds('b');
    const { token } = outside.items.get('id-0')!;
    outside.items.clear();
    await holds('b');
    expect([...outside.items.values()][0]!.token).not.toBe(token);
    await t.delete(Widget, 'w');
    await t.vanishes(Widget, 'w');
    expect(outside.calls).toEqual(['create', 'update', 'update', 'create', 'delete']);
  });

  test('many are pruned by key, and a converged set costs no write', async ({ t }) => {
    const outside = new Outside();
    await t.widget('w', { names: ['a', 'b', '__proto__'] });
    const operator = await t.start({ dependents: { all: outside.dependent({ many: true }) } });
    await operator.settled();
    await t.edit({ names: ['b', 'd', '__proto__'] });
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect([outside.values(), outside.calls.length]).toEqual([['__proto__', 'b', 'd'], 5]);
  });

  test.for(['restart', 'deletion'])(
    'a crash between create and its record, then a %s, neither doubles nor leaks',
    async (then, { t }) => {
      const outside = new Outside();
      const hold = t.proxy.hold(({ write, body }) => write && body.includes('id-0'));
      await t.widget('w', { value: 'a' });
      const operator = await t.start({ dependents: { it: outside.dependent() } });
      await hold.reached;
      await operator.crash();
      if (then === 'deletion') await t.delete(Widget, 'w');
      await operator.start();
      await operator.settled();
      expect(outside.calls).toEqual(then === 'deletion' ? ['create', 'delete'] : ['create']);
    },
  );

  test('a field that becomes undefined is an update, and one that is left out is not', async ({ t }) => {
    const outside = new Outside();
    await t.widget('w', { value: 'a' });
    const desired = ({ spec }: Primary) => (spec.count ? {} : { value: spec.value });
    const operator = await t.start({ dependents: { it: outside.dependent({ desired }) } });
    await operator.settled();
    await t.edit({ count: 1 });
    await operator.settled();
    expect(outside.calls).toEqual(['create']);
    await t.edit({ count: null, value: null });
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect([outside.calls, outside.values()]).toEqual([['create', 'update'], [undefined]]);
  });

  test.for([true, false])(
    'a move leaves nothing at the old location, whether create had answered: %s',
    async (answers, { t }) => {
      const { it, counts } = sited(answers);
      await t.widget('w', { value: 'a' });
      const operator = await t.start({ dependents: { it } });
      await operator.settled();
      expect(counts()).toEqual([1, 0]);
      await t.edit({ value: 'b' });
      expect([await t.writesWhenIdle(operator), counts()]).toEqual([[], [0, 1]]);
      await t.delete(Widget, 'w');
      await t.vanishes(Widget, 'w');
      expect(counts()).toEqual([0, 0]);
    },
  );

  test('a mistyped location can be corrected, and costs no resource', async ({ t }) => {
    const { it, counts } = sited();
    await t.widget('w', { value: 'typo' });
    const operator = await t.start({ dependents: { it } });
    for (const [value, expected] of [
      ['a', [1, 0]],
      ['typo', [1, 0]],
      ['b', [0, 1]],
    ] as const) {
      await operator.settled();
      await t.edit({ value });
      await operator.settled();
      expect(counts()).toEqual(expected);
    }
  });

  test('one that another depends on refuses to move, and recovers when the spec is changed back', async ({ t }) => {
    const [parent, child] = [sited(), sited()];
    await t.widget('w', { value: 'a' });
    const between = { kind: 'ConfigMap', dependsOn: 'parent', desired: () => ({}) };
    const operator = await t.start({
      dependents: { parent: parent.it, between, child: { ...child.it, dependsOn: 'between' } },
    });
    await operator.settled();
    await t.edit({ value: 'b' });
    await operator.settled();
    expect((await t.ready())?.message).toContain('cannot move while child depends on it');
    expect([parent.counts(), child.counts()]).toEqual([
      [1, 0],
      [1, 0],
    ]);
    await t.edit({ value: 'a' });
    await operator.settled();
    expect(await t.ready()).toMatchObject({ status: 'True' });
  });

  test('a location that is new in the code is recorded, and replaces nothing', async ({ t }) => {
    const outside = new Outside();
    await t.widget('w', { value: 'a' });
    const first = await t.start({ dependents: { it: outside.dependent() } });
    await first.settled().then(() => first.stop());
    await (await t.start({ dependents: { it: outside.dependent({ location: () => 'here' }) } })).settled();
    expect(outside.calls).toEqual(['create']);
    expect((await t.cluster.client.list(ConfigMap, t))[0]!.data!['records.json']).toContain('"location":"here"');
  });

  test('create gets the same key on every try', async ({ t }) => {
    const keys: string[] = [];
    const create = (_: unknown, ref: ExternalRef) => Promise.reject(new Error(`try ${keys.push(ref.idempotencyKey)}`));
    await t.widget();
    const operator = await t.start({ dependents: { it: new Outside().dependent({ create }) } });
    await eventually(() => expect(keys.length).toBeGreaterThan(1));
    await operator.crash();
    const before = keys.length;
    await operator.start();
    await eventually(() => expect(keys.length).toBeGreaterThan(before));
    expect(new Set(keys).size).toBe(1);
  });

  test('a poll that starts before a create and answers after it causes no second create', async ({ t }) => {
    const outside = new Outside();
    const created = gate();
    class Slow extends PollingSource<AnyModel> {
      async poll() {
        const before = outside.values();
        await created.opened;
        return [[t.key('w'), before] as const];
      }
    }
    const operator = await t.start({ listeners: { slow: Slow }, dependents: { it: outside.dependent() } });
    await t.widget('w', { value: 'a' });
    await operator.settled();
    created.open();
    await eventually(() => expect(operator.reconciles).toBeGreaterThan(1));
    expect(outside.calls).toEqual(['create']);
  });

  test('deleting the whole namespace leaks nothing, and goes in reverse order', async ({ t, skip }) => {
    needsGarbageCollector(skip);
    const [parent, child] = [new Outside(), new Outside()];
    let childrenLeft: number | undefined;
    const remove = async () => void ((childrenLeft = child.items.size), parent.items.clear());
    await t.widget('w', { value: 'a' });
    const operator = await t.start(
      { dependents: { parent: parent.dependent({ delete: remove }), child: child.dependent({ dependsOn: 'parent' }) } },
      { admin: true },
    );
    await operator.settled().then(() => operator.stop());
    await t.delete(Namespace, t.namespace);
    await eventually(async () =>
      expect((await t.cluster.client.list(ConfigMap, t))[0]?.metadata.deletionTimestamp).toBeDefined(),
    );
    await operator.start();
    await t.vanishes(Namespace, t.namespace);
    expect([parent.items.size, childrenLeft]).toEqual([0, 0]);
  });

  test('update: never, onLost: report and onDelete: retain apply to them too', async ({ t }) => {
    const [fixed, watched] = [new Outside(), new Outside()];
    await t.widget('w', { value: 'a' });
    const operator = await t.start({
      dependents: {
        fixed: fixed.dependent({ update: 'never', onDelete: 'retain' }),
        watched: watched.dependent({ onLost: 'report' }),
      },
    });
    await operator.settled();
    watched.items.clear();
    await t.edit({ value: 'b' });
    await operator.settled();
    expect(await t.ready()).toMatchObject({ reason: 'DependentLost' });
    await t.delete(Widget, 'w');
    await t.vanishes(Widget, 'w');
    await nothingHappens();
    expect([fixed.calls, watched.calls]).toEqual([['create'], ['create']]);
  });
});
