import type { OperationOutcome } from '../authoring/operation.js';
import type { Cache } from '../cache/cache.js';
import type { StateRun } from '../state/state-run.js';

/** Remembers which operations of a controller are stalled, so that each stall is announced once. */
export class Stalls {
  readonly #byUid = new Map<string, Set<string>>();

  constructor(primaries: Cache) {
    primaries.onGone((uid) => this.#byUid.delete(uid));
  }

  /** Takes the latest outcome of an operation. */
  update({ primary, effects }: StateRun, name: string, outcome: OperationOutcome<unknown>): void {
    const { uid } = primary.metadata;
    const known = this.#byUid.get(uid);
    if (outcome.state !== 'stalled') return effects.remember(() => known?.delete(name));
    if (known?.has(name)) return;
    effects.remember(() => this.#byUid.set(uid, (known ?? new Set<string>()).add(name)));
    effects.announce({ type: 'Warning', reason: 'OperationStalled', message: `The operation ${outcome.reason}` });
    effects.reportOperation(name, 'stalled');
  }
}
