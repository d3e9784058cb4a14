import { randomUUID } from 'node:crypto';
import type { OperatorDefinition } from 'crdsmith';
import { Secret } from 'crdsmith/kinds';
import { eventually } from 'crdsmith/testing';
import { expect } from 'vitest';
import type { Ctx, Primary, Sketch } from './define.js';
import { Outside } from './outside.js';
import { Scene } from './scene.js';

/** A Secret with a random password, which it keeps for as long as the Secret exists. */
export const madeOnce = (extra: object = {}, metadata: object = {}) => ({
  kind: 'Secret',
  desired: async (_: Primary, __: object, { current }: { current(): Promise<unknown> }) => ({
    metadata,
    data: ((await current()) as Secret | undefined)?.data ?? { password: btoa(randomUUID()) },
  }),
  ...extra,
});

/** A Pod that is made once, and whose loss counts. */
export const runner = (onLost: string) => ({
  kind: 'Pod',
  update: 'never',
  onLost,
  desired: () => ({ spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'job:1' }] } }),
});

/** Keeps an id in state, and shows it in the status. */
export async function keepId(_: Primary, context: Ctx): Promise<object> {
  const { state } = context;
  if (!(await state.get())) await state.set({ id: randomUUID() });
  await context.workflow();
  return { status: { id: (await state.get())!.id } };
}

/** An operator with one of each thing that a restore must not make again: state, a password, a Pod and an account. */
export const database = (outside: Outside, extra: Sketch = {}): Sketch => ({
  state: 'configMap',
  reconcile: keepId,
  dependents: { password: madeOnce(), runner: runner('deletePrimary'), account: outside.dependent() },
  ...extra,
});

/** The name and data of each of the scene's Secrets. */
export const passwords = async (t: Scene) =>
  (await t.cluster.client.list(Secret, t)).map((x) => [x.metadata.name, x.data]);

/** Waits until the Widget `w` is Ready. */
export const ready = (t: Scene) => eventually(async () => expect(await t.ready()).toMatchObject({ status: 'True' }));

/** Runs an operator until it is done, takes a backup, and loses the cluster. */
export async function loseCluster(t: Scene, sketch: Sketch | OperatorDefinition, options: object = {}) {
  await t.widget('w', { value: 'a' });
  const operator = await t.start(sketch, options);
  await operator.settled();
  const had = { passwords: await passwords(t), id: (await t.status())?.id };
  const backup = await t.cluster.backup(t.namespace);
  await operator.stop();
  await t.cluster.wipe(backup);
  const has = async () => ({ passwords: await passwords(t), id: (await t.status())?.id });
  return { operator, backup, had, has };
}
