import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { WorkQueue, type QueueOptions, type RequeueDecision } from '../../runtime/queue/work-queue.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function queueOf(options: Partial<QueueOptions> & Pick<QueueOptions, 'work'>): WorkQueue {
  const queue = new WorkQueue({ concurrency: 1, retry: { initial: 100, max: 1000 }, ...options });
  queue.resume();
  return queue;
}

test('in any interleaving a key never overlaps itself, no add is lost, and no turn is uncalled for', async () => {
  const key = fc.constantFrom('a', 'b', 'c', 'd');
  const step = fc.oneof(
    fc.record({ add: key, priority: fc.constantFrom('fresh' as const, 'backlog' as const) }),
    fc.record({ finish: key, verdict: fc.constantFrom<RequeueDecision>({}, { retry: true }, { after: 50 }) }),
    fc.record({ forget: key }),
    fc.record({ wait: fc.nat(300) }),
  );
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 60, size: 'max' }),
    fc.boolean(),
    async (steps, limited) => {
      const running = new Map<string, (verdict: RequeueDecision) => void>();
      const [owed, timed, forgotten] = [new Set<string>(), new Set<string>(), new Set<string>()];
      const faults: string[] = [];
      const queue = queueOf({
        concurrency: 2,
        rateLimit: limited ? { max: 2, per: 200 } : undefined,
        work(name) {
          if (running.has(name) || running.size >= 2) faults.push(`${name} overlaps`);
          if (!owed.has(name) && !timed.has(name)) faults.push(`${name} is uncalled for`);
          for (const set of [owed, timed, forgotten]) set.delete(name);
          return new Promise((resolve) => running.set(name, resolve));
        },
      });
      const finish = (name: string, verdict: RequeueDecision): void => {
        if (running.has(name) && (verdict.retry || verdict.after) && !forgotten.has(name)) timed.add(name);
        running.get(name)?.(verdict);
        running.delete(name);
      };
      const excused = new Set<string>();
      for (const each of steps) {
        if ('add' in each) {
          owed.add(each.add);
          queue.add(each.add, each.priority);
        } else if ('finish' in each) finish(each.finish, each.verdict);
        else if ('forget' in each) {
          queue.forget(each.forget);
          for (const set of [forgotten, excused]) set.add(each.forget);
        }
        await vi.advanceTimersByTimeAsync('wait' in each ? each.wait : 0);
      }
      for (let i = 0; i < 8; i++) {
        for (const name of [...running.keys()]) finish(name, {});
        await vi.advanceTimersByTimeAsync(2000);
      }
      expect([
        faults,
        [...owed],
        [...timed].filter((name) => !excused.has(name)),
        queue.size,
        vi.getTimerCount(),
      ]).toEqual([[], [], [], 0, 0]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('retry delays double up to the cap, with jitter, for ever', async () => {
  const times: number[] = [];
  const queue = queueOf({ work: async () => (times.push(Date.now()), { retry: true }) });
  queue.add('a', 'fresh');
  await vi.advanceTimersByTimeAsync(2_000_000);
  const delays = times.slice(1).map((time, i) => time - times[i]!);
  expect(delays.length).toBeGreaterThan(1999);
  expect(
    delays.every((delay, i) => delay <= Math.min(1000, 100 * 2 ** i) && delay >= 0.8 * Math.min(1000, 100 * 2 ** i)),
  ).toBe(true);
  expect(new Set(delays.slice(10)).size).toBeGreaterThan(50);
  await queue.close();
  expect(vi.getTimerCount()).toBe(0);
});

test('fresh keys go first, and the backlog gets every fifth turn', async () => {
  let order = '';
  const queue = queueOf({ work: async (key) => ((order += key[0]), {}) });
  for (let i = 0; i < 4; i++) queue.add(`b${i}`, 'backlog');
  for (let i = 0; i < 10; i++) queue.add(`f${i}`, 'fresh');
  await vi.runAllTimersAsync();
  expect(order).toBe('ffffbffffbffbb');
});

test('a requeue further off than a timer can hold does not fire at once', async () => {
  let turns = 0;
  const queue = queueOf({ work: async () => (turns++, { after: 2 ** 40 }) });
  queue.add('a', 'fresh');
  await vi.advanceTimersByTimeAsync(86_400_000);
  expect(turns).toBe(1);
  await queue.close();
});
