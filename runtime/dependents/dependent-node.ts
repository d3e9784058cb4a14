import type { Outcome } from '../model/outcome.js';
import type { DependentSpec } from '../model/topology.js';
import type { WorkflowNode } from '../workflow/node.js';
import type { Pass } from './pass.js';
import { firstOf } from './summary.js';

/** A workflow node for a dependent, in the cluster or outside it. */
export interface DependentNode extends WorkflowNode<Pass> {
  readonly spec: DependentSpec;
  /** The titles, by key, of what someone else has deleted. It is empty unless `onLost` asks to know. */
  findLost(pass: Pass): Promise<Map<string, string>>;
}

/** The outcome for a loss, if there is one, after doing what `onLost` says. What is known not to be `wanted` is no loss. */
export async function settleLoss(
  pass: Pass,
  spec: DependentSpec,
  lost: ReadonlyMap<string, string>,
  wanted: ReadonlyMap<string, unknown> = lost,
): Promise<Outcome<unknown> | undefined> {
  const reason = firstOf([...lost].filter(([key]) => wanted.has(key)).map(([, title]) => `${title} was deleted`));
  if (reason === undefined) return undefined;
  if (spec.onLost === 'deletePrimary') await pass.deletePrimary(reason);
  return { state: 'lost', reason };
}
