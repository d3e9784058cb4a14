import type { OperatorDefinition } from '../authoring/definition.js';
import { isPaused } from '../controller/triggers.js';
import type { PlannedChange } from '../dependents/dependent-run.js';
import { notYetCreated } from '../dependents/kubernetes/object-writer.js';
import { forEachConcurrently } from '../kube/concurrency.js';
import { messageOf } from '../kube/errors.js';
import { keyOf } from '../kube/object.js';
import { within } from '../kube/time.js';
import type { OperatorOptions } from '../operator/options.js';
import { Session } from '../operator/running-operator.js';
import { diffObjects } from '../ownership/object-diff.js';
import { ReconcileRun } from '../reconcile/reconcile-run.js';
import { reconcile } from '../reconcile/reconcile.js';
import { createLogger } from '../telemetry/log.js';
import type { NodeOutcomes } from '../workflow/workflow.js';
import { selectPrimaries, type Selected } from './selection.js';

/** What one reconcile of one primary would do. */
export interface PrimaryPlan {
  readonly controller: string;
  readonly kind: string;
  readonly object: string;
  readonly changes: readonly Omit<PlannedChange, 'byClient'>[];
  /** The dependents that would not run: `blocked` for now, or `unknown` until something that they need is made. */
  readonly held: readonly { readonly dependent: string; readonly state: string; readonly reason: string }[];
  readonly note?: string | undefined;
  readonly error?: string | undefined;
}

function heldNodes({ assembly }: ReconcileRun, outcomes: NodeOutcomes = new Map()): PrimaryPlan['held'] {
  const unmade = (name: string): boolean => {
    const outcome = outcomes.get(name);
    if (outcome?.state === 'waiting') return outcome.reason.includes(notYetCreated);
    return outcome?.state === 'blocked' && assembly.nodes.find((node) => node.name === name)!.dependsOn.some(unmade);
  };
  return [...outcomes].flatMap(([dependent, outcome]) => {
    if (outcome.state !== 'blocked' && outcome.state !== 'inactive' && outcome.state !== 'lost') return [];
    return { dependent, state: unmade(dependent) ? 'unknown' : outcome.state, reason: outcome.reason };
  });
}

/** Fills in what a write through the author's client would change, and drops writes that would change nothing. */
async function resolveChanges(run: ReconcileRun): Promise<PrimaryPlan['changes']> {
  const changes = new Map<string, PlannedChange>();
  for (const { byClient, ...planned } of run.plan!) {
    let change = planned;
    if (byClient && change.action === 'update') {
      const live = await run.client.get(byClient.kind, byClient.object.metadata);
      change = live ? { ...change, fields: diffObjects(live, byClient.object) } : { ...change, action: 'create' };
    }
    const idle = change.action === 'update' && change.fields.length === 0 && change.kind !== 'external';
    if (!idle) changes.set(JSON.stringify(change), change);
  }
  // While its objects change, a primary's status passes through states that say nothing of where it ends up.
  const all = [...changes.values()];
  const isStatus = ({ dependent, fields }: PlannedChange): boolean =>
    !dependent && fields.length > 0 && fields.every(({ path }) => /^status\b/.test(path));
  return (all.some(({ dependent }) => dependent) ? all.filter((change) => !isStatus(change)) : all).sort((a, b) =>
    `${Number(!a.dependent)}${a.dependent} ${a.object}`.localeCompare(
      `${Number(!b.dependent)}${b.dependent} ${b.object}`,
    ),
  );
}

async function planOne({ controller, primary }: Selected): Promise<PrimaryPlan> {
  const subject = { controller: controller.name, kind: primary.kind, object: keyOf(primary.metadata) };
  const deleting = !!primary.metadata.deletionTimestamp;
  if (isPaused(primary) && !deleting) return { ...subject, changes: [], held: [], note: 'it is paused' };
  const run = new ReconcileRun(controller.assembly, primary, 0, true);
  run.limitTo(Math.min(controller.settings.timeout, 600_000));
  const { error, outcomes } = await reconcile(run).finally(() => run.deadline.clear());
  const moved = run.superseded || run.interruption === 'gone';
  return {
    ...subject,
    changes: await resolveChanges(run),
    held: heldNodes(run, outcomes),
    note: deleting
      ? `it is being deleted already${controller.assembly.reconciler.cleanup ? '; cleanup() would run first, and may hold this up' : ''}`
      : undefined,
    error: error ? messageOf(error) : moved ? 'it changed while it was being planned; plan it again' : undefined,
  };
}

/** Reconciles primaries once as a dry run. `target` is `KIND` or `KIND/NAME`. */
export async function plan(
  definition: OperatorDefinition,
  options: OperatorOptions,
  target?: string,
  namespace?: string,
): Promise<PrimaryPlan[]> {
  const log = options.log ?? createLogger(options.logLevel ?? 'warn', options.logFormat);
  const session = new Session(definition, options, log, { dryRun: true });
  try {
    await session.open();
    // A running operator waits for a missing CRD or right. A plan has to end.
    while (!session.health().ready) {
      const faults = session.faults();
      if (faults.length > 0) throw new Error(faults.join('\n'));
      await within(100, session.filled());
    }
    const selected = selectPrimaries(session.controllers, target, namespace);
    const plans: PrimaryPlan[] = [];
    await forEachConcurrently(selected.entries(), async ([i, each]) => (plans[i] = await planOne(each)));
    return plans;
  } finally {
    await session.close();
  }
}
