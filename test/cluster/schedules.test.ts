import { cron, type ScheduleOptions } from 'crdsmith';
import { eventually } from 'crdsmith/testing';
import { describe, expect } from 'vitest';
import type { Sketch } from './setup/define.js';
import { editRecords } from './setup/rollout.js';
import { test, type Scene } from './setup/scene.js';

/** Notes each time that is due by the cron line in `spec.value`. */
function scheduled(fired: string[], options?: ScheduleOptions): Sketch {
  return {
    state: 'configMap',
    async reconcile({ spec }, context) {
      const { due, last, next } = await context.schedule('backup', cron(spec.value!), options);
      if (due) fired.push(last!);
      return { status: { last, next } };
    },
  };
}

const year = new Date().getUTCFullYear();

/** Has a yearly schedule begin, and stops the operator for what seems to be years. */
async function afterYears(t: Scene, fired: string[], options?: ScheduleOptions) {
  await t.widget('w', { value: '@yearly' });
  const operator = await t.start(scheduled(fired, options));
  await operator.settled();
  expect(await t.status()).toMatchObject({ next: `${year + 1}-01-01T00:00:00Z` });
  await operator.stop();
  await editRecords(t, (text) => text.replace(`"after":"${year}`, `"after":"${year - 8}`));
  return operator;
}

describe.concurrent('a schedule', () => {
  test('wakes its primary, and is due once for each time through crashes', async ({ t }) => {
    const fired: string[] = [];
    await t.widget('w', { value: '* * * * * *' });
    const operator = await t.start(scheduled(fired));
    for (let count = 1; count <= 3; count++) {
      await eventually(() => expect(fired.length).toBeGreaterThanOrEqual(count));
      await operator.crash();
      await operator.start();
    }
    expect(fired).toEqual([...new Set(fired)].sort());
  });

  test('is due once, for the latest, when several times were missed, and then writes nothing', async ({ t }) => {
    const fired: string[] = [];
    const operator = await afterYears(t, fired);
    await operator.start();
    expect(await t.writesWhenIdle(operator)).toEqual([]);
    expect(fired).toEqual([`${year}-01-01T00:00:00Z`]);
  });

  test('is not due again after a write that got no answer, and keeps that time as its last', async ({ t }) => {
    const fired: string[] = [];
    const operator = await afterYears(t, fired);
    const recording = t.proxy.hold(({ write, path }) => write && path.includes('configmaps'), 'response');
    const events = t.proxy.holdEvents(({ path }) => path.includes('configmaps'));
    await operator.start();
    await recording.reached;
    t.proxy.cut(({ write }) => write);
    await eventually(async () => expect(await t.status()).toMatchObject({ last: `${year}-01-01T00:00:00Z` }));
    events.release();
    expect(fired).toEqual([]);
  });

  test('skips a time that is later than maxDelay, and says so', async ({ t }) => {
    const fired: string[] = [];
    const operator = await afterYears(t, fired, { maxDelay: 1 });
    await operator.start();
    expect(await t.announces(operator, 'ScheduleMissed')).toContain(`skips ${year}-01-01T00:00:00Z`);
    expect(fired).toEqual([]);
  });

  test('starts from the present when its line changes, and names a wrong line', async ({ t }) => {
    const fired: string[] = [];
    const operator = await afterYears(t, fired);
    await t.edit({ value: '61 * * * *' });
    await operator.start();
    await t.says('The cron line "61 * * * *" in UTC is wrong');
    await t.edit({ value: '0 0 2 1 *' });
    await operator.settled();
    expect(await t.ready()).toMatchObject({ status: 'True' });
    expect(fired).toEqual([]);
  });
});
