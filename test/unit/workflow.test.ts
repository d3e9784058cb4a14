import fc from 'fast-check';
import { expect, test } from 'vitest';
import { absent } from '../../runtime/authoring/outcome.js';
import type { WorkflowNode } from '../../runtime/workflow/node.js';
import { notReadyReasonOf, parseReasons, reasonsOf } from '../../runtime/workflow/not-ready.js';
import { errorsOf, runWorkflow } from '../../runtime/workflow/workflow.js';

const node = fc.record({
  does: fc.constantFrom('ready', 'ready', 'ready', 'ready', 'waiting', 'throws', 'absent', 'inactive'),
  lingers: fc.constantFrom(false, false, true),
  parents: fc.uniqueArray(fc.nat(7), { maxLength: 3 }),
  reference: fc.constantFrom(undefined, undefined, undefined, 'present', 'missing'),
});

test('on random graphs, in any order of completion, the workflow keeps its rules', async () => {
  const property = fc.asyncProperty(
    fc.array(node, { maxLength: 8, size: 'max' }),
    fc.scheduler(),
    async (specs, scheduler) => {
      const graph = specs.map((spec, i) => ({
        ...spec,
        name: `n${i}`,
        parents: spec.parents.filter((parent) => parent < i),
      }));
      const log: string[] = [];
      const nodes = graph.map(({ name, does, lingers, parents, reference }): WorkflowNode<null> => {
        const dependsOn = [...parents.map((parent) => `n${parent}`), ...(reference ? [reference] : [])];
        const act = async (verb: string): Promise<void> => {
          log.push(`start ${verb} ${name}`);
          await scheduler.schedule(Promise.resolve());
          log.push(`end ${verb} ${name}`);
        };
        return {
          name,
          dependsOn,
          retired: false,
          inactive: () => (does === 'inactive' ? 'no CRD' : undefined),
          inspect: async () => undefined,
          remove: () => act('remove').then(() => (lingers ? 'lingering' : undefined)),
          async reconcile(_, inputs) {
            expect(inputs).toEqual(Object.fromEntries(dependsOn.map((parent) => [parent, parent])));
            await act('run');
            if (does === 'throws') throw new Error('oops');
            return does === 'absent'
              ? absent
              : does === 'ready'
                ? { state: 'ready', value: name }
                : { state: 'waiting', reason: 'slow', value: name };
          },
        };
      });
      const resolve = (name: string) => ({ value: name, missing: name === 'missing' ? 'not found' : undefined });
      const outcomes = await scheduler.waitFor(runWorkflow(nodes.toReversed(), resolve, null));

      const expected: string[] = [];
      for (const { does, parents, reference } of graph) {
        const above = parents.map((parent) => expected[parent]);
        const held = above.some((state) => state !== 'ready') || reference === 'missing';
        expected.push(
          above.includes('absent')
            ? 'unwanted'
            : above.includes('unwanted')
              ? 'unwanted'
              : does === 'inactive' || above.includes('inactive')
                ? 'inactive'
                : held
                  ? 'blocked'
                  : does,
        );
      }
      const unwanted = (i: number): boolean => ['absent', 'unwanted'].includes(expected[i]!);
      const children = (i: number): number[] => graph.flatMap(({ parents }, j) => (parents.includes(i) ? j : []));
      const gone = (i: number): boolean =>
        children(i).every(gone) && (graph[i]!.does === 'inactive' || !graph[i]!.lingers);
      const at = (entry: string): number => log.indexOf(entry);
      graph.forEach(({ name, parents, does }, i) => {
        const runs = !['unwanted', 'inactive', 'blocked'].includes(expected[i]!);
        expect(log.filter((entry) => entry === `start run ${name}`)).toHaveLength(Number(runs));
        if (runs) for (const parent of parents) expect(at(`end run n${parent}`)).toBeLessThan(at(`start run ${name}`));
        const removed = unwanted(i) && children(i).every(gone) && does !== 'inactive';
        expect(at(`start remove ${name}`) >= 0).toBe(removed);
        if (removed)
          for (const child of children(i)) expect(at(`end remove n${child}`)).toBeLessThan(at(`start remove ${name}`));
        const state = unwanted(i)
          ? gone(i)
            ? 'absent'
            : removed
              ? 'waiting'
              : 'blocked'
          : expected[i]!.replace('throws', 'failed');
        expect(outcomes.get(name)?.state).toBe(state);
      });
      const roots = graph.filter((_, i) => graph[i]!.parents.length === 0 && at(`start run n${i}`) >= 0);
      expect(log.slice(0, roots.length).every((entry) => entry.startsWith('start'))).toBe(true);
      expect(errorsOf(outcomes)).toHaveLength(expected.filter((state) => state === 'throws').length);
      expect(!notReadyReasonOf(outcomes)).toBe(
        [...outcomes.values()].every(({ state }) => ['ready', 'absent', 'inactive'].includes(state)),
      );
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 500 });
});

test('what Ready says of each dependent can be read back after a restart', () => {
  const reasons = new Map([
    ['html', 'ConfigMap a/b: no; really'],
    ['server', 'Deployment a/b: 0 of 2 replicas are available'],
  ]);
  const outcomes = new Map([...reasons].map(([name, reason]) => [name, { state: 'blocked', reason } as const]));
  expect(parseReasons(reasonsOf(outcomes, 'blocked'), ['html', 'routes', 'server'])).toEqual(reasons);
});
