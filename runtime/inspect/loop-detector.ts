import type { Reader } from '../client/api-client.js';
import { leadingKeys } from '../kube/diff.js';
import type { AnyKind } from '../kube/kind.js';
import { parseKey } from '../kube/object.js';
import { rivalAt } from '../ownership/field-ownership.js';
import type { EventStream, FieldDrifted, Reconciled } from '../telemetry/event-stream.js';
import type { Logger } from '../telemetry/log.js';
import type { TriggerNote } from '../telemetry/reconcile-note.js';

const limit = 2000;
const fight = { times: 5, within: 60_000 };
const hotLoop = { times: 20, within: 10_000 };

/** Notices fights over a field and reconciles that keep causing each other, and warns once of each. */
export class LoopDetector {
  readonly #log: Logger;
  readonly #reader: Reader;
  readonly #counts = new Map<string, { since: number; count: number }>();
  readonly #warned = new Set<string>();

  constructor(events: EventStream, reader: Reader, log: Logger) {
    this.#log = log;
    this.#reader = reader;
    events.on('fieldDrifted', (event) => this.#drifted(event));
    events.on('reconciled', (event) => this.#reconciled(event));
  }

  #drifted({ controller, object, title, path, manager = 'unknown' }: FieldDrifted): void {
    if (!this.#repeats(`${controller} ${title} ${path}`, fight)) return;
    this.#log
      .child({ controller })
      .warn(
        { object, field: path, manager },
        `Field manager "${manager}" keeps changing ${path} of ${title}, and this operator keeps changing it back. ` +
          'Leave the field out of desired(), or stop the other writer.',
      );
  }

  /** A primary that keeps being reconciled and written because one field keeps changing is in a loop. */
  #reconciled(event: Reconciled): void {
    const { controller, uid, note } = event;
    const [first] = note.triggers;
    const path = first?.fields?.[0];
    if (note.writes.length === 0 || !first || (!path && first.cause !== 'requeue')) return;
    if (this.#repeats(`${controller} ${uid} ${first.object} ${path}`, hotLoop))
      void this.#warnOfLoop(event, first, path);
  }

  async #warnOfLoop(
    { controller, object, changed }: Reconciled,
    first: TriggerNote,
    path: string | undefined,
  ): Promise<void> {
    const manager = changed && (await this.#lastWriter(changed.kind, changed.key, path ?? ''));
    const cause = path
      ? `${path} of ${first.object} keeps changing (last written by "${manager}")`
      : 'it keeps asking for a requeue';
    this.#log
      .child({ controller })
      .warn(
        { object, field: path, manager },
        `Hot loop: reconciled and wrote ${hotLoop.times} times in ${hotLoop.within / 1000} s, because ${cause}. ` +
          'Look for a value that differs on each run, such as a time or a random number.',
      );
  }

  /** Asks the server, since a cached object has only our own `managedFields`. */
  async #lastWriter(kind: AnyKind, key: string, path: string): Promise<string> {
    const live = await this.#reader.get(kind, parseKey(key)).catch(() => undefined);
    const steps = leadingKeys(path).map((each) => `f:${each}`);
    return (live && rivalAt(live, steps, [])) ?? 'unknown';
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
