import type { Outcome } from '../authoring/outcome.js';
import type { DependentSpec } from '../topology/topology.js';
import type { WorkflowNode } from '../workflow/node.js';
import type { DependentRun } from './dependent-run.js';
import { firstOf } from './summary.js';

/** Something that existed, and that someone else has deleted. */
export interface Loss {
  readonly title: string;
  /** Whether it has not been seen since its primary was restored, so that it may only be missing from the backup. */
  readonly inRestore: boolean;
}

/** A workflow node for a dependent, in the cluster or outside it. */
export interface DependentNode extends WorkflowNode<DependentRun> {
  readonly spec: DependentSpec;
  /** What someone else has deleted, by key. It is empty unless `onLost` asks to know. */
  findLost(run: DependentRun): Promise<Map<string, Loss>>;
}

/** The outcome for a loss, if there is one, after doing what `onLost` says. What is known not to be `wanted` is no loss. */
export async function settleLoss(
  run: DependentRun,
  spec: DependentSpec,
  lost: ReadonlyMap<string, Loss>,
  wanted: ReadonlyMap<string, unknown> = lost,
): Promise<Outcome<unknown> | undefined> {
  const losses = [...lost].flatMap(([key, loss]) => (wanted.has(key) ? loss : []));
  const reason = firstOf(
    losses.map(({ title, inRestore }) => `${title} was ${inRestore ? 'not restored' : 'deleted'}`),
  );
  if (reason === undefined) return undefined;
  if (spec.onLost === 'deletePrimary' && !losses.every(({ inRestore }) => inRestore)) await run.deletePrimary(reason);
  return { state: 'lost', reason };
}
