import { TerminalError, type ExternalRef } from 'crdsmith';
import { ConfigMap } from 'crdsmith/kinds';
import { eventually, type ProxiedRequest } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import type { Primary } from './setup/define.js';
import { Outside } from './setup/outside.js';
import { test } from './setup/scene.js';
import { Widget } from './setup/test-crds.js';

/** A dependent on the site `a` or `b` that the spec names. On `a`, a create may be refused, or get no answer. */
function sited(answers = true) {
  const sites: Record<string, Map<string, { id: string; site: string }>> = { a: new Map(), b: new Map() };
  const faults = { refuses: false };
  const it = {
    external: true,
    desired: ({ spec }: Primary) => ({ site: spec.value }),
    location: ({ site }: { site: string }) => site,
    async fetch({ location = 'a', idempotencyKey }: ExternalRef) {
      if (!sites[location]) throw new TerminalError(`no such site for ${idempotencyKey}`);
      return sites[location].get(idempotencyKey);
    },
    async create({ site }: { site: string }, { idempotencyKey: id }: ExternalRef) {
      if (faults.refuses) throw new TerminalError('refused');
      sites[site]!.set(id, { id, site });
      if (site === 'a' && !answers) throw new TerminalError('no answer');
      return { id, site };
    },
    delete: async ({ id, site }: { id: string; site: string }) => void sites[site]!.delete(id),
  };
  return { it, faults, counts: () => Object.values(sites).map(({ size }) => size) };
}

describe.concurrent('the location of an external dependent', () => {
  test.for([true, false])(
    'a move leaves nothing at the old location, whether create had answered: %s',
    async (answers, { t }) => {
      const { it, counts } = sited(answers);
      await t.widget('w', { value: 'a' });
      const operator = await t.start({ dependents: { it } });
      await operator.settled();
      expect(counts()).toEqual([1, 0]);
      await t.edit({ value: 'b' });
      expect(await t.writesWhenIdle(operator)).toEqual([]);
      expect(counts()).toEqual([0, 1]);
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
    expect(parent.counts()).toEqual([1, 0]);
    expect(child.counts()).toEqual([1, 0]);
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

  test.for([
    ['apply', [0, 1]],
    ['never', [1, 0]],
  ] as const)(
    'one that is older than its location is not leaked, with update: %s',
    async ([update, expected], { t }) => {
      const { it, counts } = sited();
      await t.widget('w', { value: 'a' });
      const first = await t.start({ dependents: { it: { ...it, location: undefined } } });
      await first.settled().then(() => first.stop());
      await t.edit({ value: 'b' });
      const second = await t.start({ dependents: { it: update === 'never' ? { ...it, update } : it } });
      expect(await t.writesWhenIdle(second)).toEqual([]);
      expect(counts()).toEqual(expected);
      await t.delete(Widget, 'w');
      await t.vanishes(Widget, 'w');
      expect(counts()).toEqual([0, 0]);
    },
  );

  test('a mistyped location is not recorded with update: never, and its error stays the same', async ({ t }) => {
    const { it, faults, counts } = sited();
    faults.refuses = true;
    await t.widget('w', { value: 'a' });
    const operator = await t.start({ dependents: { it: { ...it, update: 'never' } } });
    const messageFor = async (value: string) => {
      await t.edit({ value });
      await operator.settled();
      return (await t.ready())?.message;
    };
    await operator.settled();
    faults.refuses = false;
    const message = await messageFor('typo');
    expect(message).toContain('no such site');
    expect(await messageFor('typo again')).toEqual(message);
    await messageFor('b');
    expect(counts()).toEqual([0, 1]);
  });

  test('nothing is created under a claim that only the cache still has', async ({ t }) => {
    const { it, faults, counts } = sited();
    const stateWatch = ({ watch, path }: ProxiedRequest) => watch && path.includes('/configmaps');
    const stateWrite = ({ write, path }: ProxiedRequest) => write && path.includes('/configmaps');
    faults.refuses = true;
    await t.widget('w', { value: 'a' });
    const operator = await t.start({ dependents: { it } });
    await operator.settled();
    faults.refuses = false;
    t.proxy.blackHole(stateWatch)();
    const dropping = t.proxy.hold(stateWrite, 'response');
    await t.edit({ value: 'b' });
    await dropping.reached;
    await t.edit({ value: 'a' });
    t.proxy.cut(stateWrite);
    dropping.release();
    const before = operator.reconciles;
    await eventually(() => expect(operator.reconciles).toBeGreaterThan(before + 1));
    t.proxy.cut(stateWatch);
    await operator.settled();
    expect(counts()).toEqual([1, 0]);
  });
});
