import type { AnyModel } from '../authoring/definition.js';
import type { Dependent } from '../authoring/dependent.js';
import type { Outcome } from '../authoring/outcome.js';
import { settleLoss, type DependentNode } from '../dependents/dependent-node.js';
import { KubernetesNode } from '../dependents/kubernetes/kubernetes-node.js';
import { readinessOf } from '../dependents/kubernetes/readiness.js';
import { authorReadiness, summarize, type Member } from '../dependents/summary.js';
import type { AnyObject } from '../kube/object.js';
import type { NodeOutcomes } from '../workflow/workflow.js';
import type { ReconcileRun } from './reconcile-run.js';
import type { Trouble } from './troubles.js';

async function memberOf(run: ReconcileRun, node: KubernetesNode, object: AnyObject): Promise<Member> {
  const code = run.assembly.code.get(node.name) as Dependent<AnyModel, string> | undefined;
  const title = node.objects.title(object);
  if (object.metadata.deletionTimestamp) return { title, value: object, readiness: 'it is being deleted' };
  const readiness = code?.ready
    ? authorReadiness(await code.ready(object, run.primary, run.context))
    : readinessOf(object, node.spec.reports);
  return { title, value: object, readiness };
}

function remembered({ state, reason, ofObject }: Trouble): Outcome<unknown> {
  // A failure that was thrown keeps that mark, so that an object which looks ready does not clear it.
  if (state === 'failed') return { state, reason, value: undefined, ...(!ofObject && { error: undefined }) };
  return state === 'waiting' ? { state, reason, value: undefined } : { state, reason };
}

/** How one dependent stands, or nothing if there is no trace of it. */
async function glance(run: ReconcileRun, node: DependentNode, last?: Trouble): Promise<Outcome<unknown> | undefined> {
  if (node.retired || node.inactive()) return undefined;
  // The outside world is asked only by the author, through `context.lost`.
  if (!(node instanceof KubernetesNode)) {
    const lost = run.losses.get(node.name);
    if (lost && (lost.size > 0 || last?.state === 'lost')) return settleLoss(run, node.spec, lost);
    return last && remembered(last);
  }
  // This also records a Job that has finished since the last run, so that its later removal is no loss.
  const loss = await node.inspect(run);
  if (loss) return loss;
  const objects = node.objects.cached(run.primary);
  const standing = last?.state === 'lost' ? undefined : last;
  if (objects.length === 0 || (standing && !standing.ofObject)) return standing && remembered(standing);
  const members = await Promise.all(objects.map((object) => memberOf(run, node, object)));
  return summarize(new Map(members.map((member) => [member.title, member])), true);
}

/**
 * How the dependents stand after a reconcile that did not run the workflow: by their cached objects, and where those
 * cannot tell, by the workflow's last run. It repairs nothing. Returns nothing if the workflow seems never to have run.
 */
export async function knownOutcomes(run: ReconcileRun): Promise<NodeOutcomes | undefined> {
  const { nodes, troubles } = run.assembly;
  const last = troubles.of(run);
  const outcomes: NodeOutcomes = new Map();
  for (const node of nodes) {
    const outcome = await glance(run, node, last?.get(node.name));
    if (outcome) outcomes.set(node.name, outcome);
  }
  return last || outcomes.size > 0 ? outcomes : undefined;
}
