import type { Outcome } from '../authoring/outcome.js';
import { field, type Fields } from '../kube/json.js';
import type { AnyObject } from '../kube/object.js';
import { notReadyReasons, type NodeOutcomes } from '../workflow/workflow.js';
import type { ReconcileRun } from './reconcile-run.js';

/** A dependent's outcome that keeps its primary from being ready, without its value. */
export interface Trouble {
  readonly state: keyof typeof notReadyReasons;
  readonly reason: string;
  /** Whether it is what a Kubernetes object said of itself, so that a look at that object can clear it. */
  readonly ofObject: boolean;
}

type ByDependent = ReadonlyMap<string, Trouble>;

const none: ByDependent = new Map();

/** A primary's `Ready` condition. */
export function readyOf({ status }: AnyObject): Fields | undefined {
  const conditions = field(status, 'conditions');
  return Array.isArray(conditions) ? (conditions as Fields[]).find((x) => field(x, 'type') === 'Ready') : undefined;
}

/** Reads back what `Ready` says of dependents: `name: reason; name: reason`. */
function troublesInReady(primary: AnyObject, names: readonly string[]): ByDependent | undefined {
  const ready = readyOf(primary);
  if (ready?.status === 'True') return none;
  const state = (Object.keys(notReadyReasons) as Trouble['state'][]).find(
    (each) => notReadyReasons[each] === ready?.reason,
  );
  if (!state || typeof ready?.message !== 'string') return undefined;
  const parts = ready.message.split(new RegExp(`(?:^|; )(${names.join('|')}): `));
  const troubles = new Map<string, Trouble>();
  for (let i = 1; i < parts.length; i += 2)
    troubles.set(parts[i]!, { state, reason: parts[i + 1]!, ofObject: state === 'waiting' });
  return troubles.size > 0 ? troubles : undefined;
}

function troubleOf(outcome: Outcome<unknown>): Trouble | undefined {
  if (outcome.state === 'ready' || outcome.state === 'absent' || outcome.state === 'inactive') return undefined;
  const ofObject = outcome.state === 'waiting' || (outcome.state === 'failed' && !('error' in outcome));
  return { state: outcome.state, reason: outcome.reason, ofObject };
}

/** Remembers what last held each primary up, and announces each failure or loss of a dependent once. */
export class Troubles {
  readonly #byUid = new Map<string, ByDependent>();

  /** What is known of a primary, after a restart from its `Ready`. Nothing if there is no sign of a workflow's run. */
  of({ primary, assembly }: ReconcileRun): ByDependent | undefined {
    const names = assembly.nodes.map(({ name }) => name);
    return this.#byUid.get(primary.metadata.uid) ?? troublesInReady(primary, names);
  }

  /** Takes the latest outcomes. What threw is announced as the reconcile's failure, and not here. */
  update(run: ReconcileRun, outcomes: NodeOutcomes): void {
    const before = this.of(run);
    const troubles = new Map<string, Trouble>();
    for (const [name, outcome] of outcomes) {
      const trouble = troubleOf(outcome);
      if (!trouble) continue;
      const old = before?.get(name);
      // A blocked dependent is left as it is, so its failure is the same one when it is next looked at.
      troubles.set(
        name,
        trouble.state === 'blocked' && old?.state === 'failed' ? { ...old, ofObject: false } : trouble,
      );
      if (old?.state === trouble.state && old.reason === trouble.reason) continue;
      if (trouble.state === 'lost' ? !run.deletedPrimary : trouble.state === 'failed' && trouble.ofObject) {
        const message = `${name}: ${trouble.reason}`;
        run.logFailure(
          'warn',
          { dependent: name },
          `A dependent ${trouble.state === 'lost' ? 'is lost' : 'has failed'}: ${message}`,
        );
        run.record({ type: 'Warning', reason: notReadyReasons[trouble.state], message });
      }
    }
    if (!run.plan) this.#byUid.set(run.primary.metadata.uid, troubles.size > 0 ? troubles : none);
  }

  forget(uid: string): void {
    this.#byUid.delete(uid);
  }
}
