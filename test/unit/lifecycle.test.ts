import { expect, test } from 'vitest';
import { Lifecycle, type Component } from '../../runtime/operator/lifecycle.js';

/** Components that note what is asked of them. `second` is what the second one does to start. */
function setUp(second: () => Promise<void> = async () => undefined) {
  const calls: string[] = [];
  const component = (name: string, start = async (): Promise<void> => undefined): Component => ({
    start: () => (calls.push(`start ${name}`), start()),
    stop: () => void calls.push(`stop ${name}`),
    abandon: () => void calls.push(`abandon ${name}`),
  });
  return { calls, lifecycle: new Lifecycle([component('a'), component('b', second), component('c')]) };
}

/** A start that has begun, and ends when it is told to. */
function slowStart() {
  let begin!: () => void;
  let finish!: () => void;
  const begun = new Promise<void>((resolve) => (begin = resolve));
  const finished = new Promise<void>((resolve) => (finish = resolve));
  return { begun, finish, start: () => (begin(), finished) };
}

test('components start in order, and stop in reverse', async () => {
  const { calls, lifecycle } = setUp();
  await lifecycle.start();
  expect(lifecycle.problems()).toEqual([]);
  await lifecycle.stop();
  expect(calls).toEqual(['start a', 'start b', 'start c', 'stop c', 'stop b', 'stop a']);
  expect(lifecycle.problems()).toEqual(['The operator is not running']);
});

test('after a component fails to start, none starts and all can be stopped', async () => {
  const { calls, lifecycle } = setUp(() => Promise.reject(new Error('no port')));
  await expect(lifecycle.start()).rejects.toThrow('no port');
  await lifecycle.stop();
  expect(calls).toEqual(['start a', 'start b', 'stop c', 'stop b', 'stop a']);
});

test('a stop waits for the component that is starting, and starts no other', async () => {
  const slow = slowStart();
  const { calls, lifecycle } = setUp(() => slow.start().then(() => void calls.push('b has started')));
  void lifecycle.start();
  await slow.begun;
  const stopped = lifecycle.stop();
  slow.finish();
  await stopped;
  expect(calls).toEqual(['start a', 'start b', 'b has started', 'stop c', 'stop b', 'stop a']);
  expect(lifecycle.running).toBe(false);
});

test('abandoning does not wait for a component that is starting', async () => {
  const slow = slowStart();
  const { calls, lifecycle } = setUp(slow.start);
  const started = lifecycle.start();
  await slow.begun;
  await lifecycle.abandon();
  slow.finish();
  await started;
  expect(calls).toEqual(['start a', 'start b', 'abandon c', 'abandon b', 'abandon a']);
});

test('the operator is not ready while a component has a problem, and names each once', async () => {
  const troubled = { stop: () => undefined, problems: () => ['no CRD'] };
  const lifecycle = new Lifecycle([troubled, troubled]);
  await lifecycle.start();
  expect(lifecycle.problems()).toEqual(['no CRD']);
});
