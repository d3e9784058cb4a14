import type { ApiClient } from '../client/api-client.js';
import type { Trigger } from '../controller/triggers.js';
import { leadingKeys } from '../kube/diff.js';
import { describe, type AnyKind } from '../kube/kind.js';
import { keyOf, parseKey, type AnyObject, type ObjectKey } from '../kube/object.js';
import { rivalAt, type DriftedField } from '../ownership/field-ownership.js';
import type { Logger } from '../telemetry/log.js';
import type { ReconcileNote } from './history.js';

const limit = 2000;
const fight = { times: 5, within: 60_000 };
const hotLoop = { times: 20, within: 10_000 };

/** Notices fights over a field and reconciles that keep causing each other, and warns once of each. */
export class LoopDetector {
  readonly #log: Logger;
  readonly #client: ApiClient;
  readonly #managers: readonly string[];
  readonly #counts = new Map<string, { since: number; count: number }>();
  readonly #warned = new Set<string>();

  constructor(log: Logger, client: ApiClient, managers: readonly string[]) {
    this.#log = log;
    this.#client = client;
    this.#managers = managers;
  }

  /** Call before taking a field back. The rival's name can be read only until then. */
  async drifted(primary: AnyObject, kind: AnyKind, object: AnyObject, { path, steps }: DriftedField): Promise<void> {
    const title = describe(kind, object.metadata);
    if (!this.#repeats(`${title} ${path}`, fight)) return;
    const manager = await this.#rival(kind, object.metadata, steps, this.#managers);
    this.#log.warn(
      { object: keyOf(primary.metadata), field: path, manager },
      `Field manager "${manager}" keeps changing ${path} of ${title}, and this operator keeps changing it back. ` +
        'Leave the field out of desired(), or stop the other writer.',
    );
  }

  /** Call after each reconcile. One that keeps writing because one field keeps changing is a loop. */
  async reconciled(
    primary: AnyObject,
    note: ReconcileNote,
    triggers: readonly Trigger[],
    kindOf: (trigger: Trigger) => AnyKind | undefined,
  ): Promise<void> {
    const [first] = note.triggers;
    const path = first?.fields?.[0];
    if (note.writes.length === 0 || !first || (!path && first.cause !== 'requeue')) return;
    if (!this.#repeats(`${primary.metadata.uid} ${first.object} ${path}`, hotLoop)) return;
    const changed = triggers[0]?.change?.key;
    const kind = triggers[0] && kindOf(triggers[0]);
    const steps = leadingKeys(path ?? '').map((key) => `f:${key}`);
    const manager = changed && kind && (await this.#rival(kind, parseKey(changed), steps, []));
    const cause = path
      ? `${path} of ${first.object} keeps changing (last written by "${manager}")`
      : 'it keeps asking for a requeue';
    this.#log.warn(
      { object: keyOf(primary.metadata), field: path, manager },
      `Hot loop: reconciled and wrote ${hotLoop.times} times in ${hotLoop.within / 1000} s, because ${cause}. ` +
        'Look for a value that differs on each run, such as a time or a random number.',
    );
  }

  async #rival(kind: AnyKind, key: ObjectKey, steps: readonly string[], ignored: readonly string[]): Promise<string> {
    const live = await this.#client.get(kind, key).catch(() => undefined);
    return (live && rivalAt(live, steps, ignored)) ?? 'unknown';
  }

  #repeats(id: string, { times, within }: typeof fight): boolean {
    if (this.#warned.has(id)) return false;
    const now = performance.now();
    // Most tallies are never added to again, so they are kept in order of age, and the old ones dropped.
    for (const [old, { since }] of this.#counts) {
      if (now - since <= fight.within && this.#counts.size < limit) break;
      this.#counts.delete(old);
    }
    let tally = this.#counts.get(id);
    if (!tally || now - tally.since > within) {
      this.#counts.delete(id);
      this.#counts.set(id, (tally = { since: now, count: 0 }));
    }
    if (++tally.count < times) return false;
    if (this.#warned.size >= limit) this.#warned.clear();
    this.#warned.add(id);
    return true;
  }
}
