import { ConfigMap } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import { nothingHappens, test, type Scene } from './setup/scene.js';

/** Starts an operator that notes each ConfigMap that it is told of, and waits until its watch is open. */
async function observe(t: Scene): Promise<string[]> {
  const seen: string[] = [];
  await t.start({ kind: 'ConfigMap', reconcile: ({ metadata }) => void seen.push(metadata.name) }, { concurrency: 1 });
  await eventually(() => expect(t.proxy.watches).toHaveLength(1));
  return seen;
}

describe.concurrent('the fault proxy', () => {
  test('holds every event of an open watch, and delivers them in order when they are released', async ({ t }) => {
    const seen = await observe(t);
    const events = t.proxy.holdEvents();
    for (const name of ['a', 'b']) await t.create(ConfigMap, name);
    expect(await events.reached).toMatchObject({ watch: true, path: expect.stringContaining('/configmaps?') });
    await nothingHappens();
    expect(seen).toEqual([]);
    events.release();
    await t.create(ConfigMap, 'c');
    await eventually(() => expect(seen).toEqual(['a', 'b', 'c']));
  });

  test('holds no event of a watch that the filter leaves out', async ({ t }) => {
    const seen = await observe(t);
    t.proxy.holdEvents(({ path }) => path.includes('/secrets?'));
    await t.create(ConfigMap, 'a');
    await eventually(() => expect(seen).toEqual(['a']));
  });

  test('delays the events of a watch until it is healed', async ({ t }) => {
    const seen = await observe(t);
    t.proxy.delay(3_600_000, ({ watch }) => watch)();
    await t.create(ConfigMap, 'a');
    await eventually(() => expect(seen).toEqual(['a']));
    t.proxy.delay(3_600_000, ({ watch }) => watch);
    await t.create(ConfigMap, 'b');
    await nothingHappens();
    expect(seen).toEqual(['a']);
  });
});
