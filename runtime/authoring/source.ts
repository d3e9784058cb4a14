import { forEachConcurrently } from '../kube/concurrency.js';
import { messageOf } from '../kube/errors.js';
import { canonical } from '../kube/json.js';
import { keyOf, parseKey, type ObjectKey } from '../kube/object.js';
import { sleep } from '../kube/time.js';
import type { Logger } from '../telemetry/log.js';
import { RepeatLog } from '../telemetry/repeats.js';
import type { Model, Primary } from './model.js';
import { checkInterval } from './numbers.js';

/** What a source is given. */
export interface SourceContext<M extends Model> {
  /** Has one primary reconciled. Returns false if there is no such primary. */
  trigger(primary: ObjectKey): boolean;
  /** The cached primaries. */
  primaries(): Primary<M>[];
  readonly services: M['services'];
  readonly log: Logger;
  /** Aborts when the operator stops or loses leadership. */
  readonly signal: AbortSignal;
}

/** Listens to something outside the cluster, such as webhooks or a message queue, and triggers primaries. */
export abstract class Source<M extends Model> {
  /** Listens until `context.signal` aborts. If it throws, it is run again after a delay. */
  abstract run(context: SourceContext<M>): Promise<void>;
}

/** Asks an outside system about all primaries at once, and triggers those whose answer has changed. */
export abstract class PollingSource<M extends Model> {
  /** Milliseconds from the end of one poll to the start of the next. */
  readonly interval: number = 30_000;

  /** Any JSON value for each primary. One that appears, differs or goes triggers its primary. */
  abstract poll(context: SourceContext<M>): Promise<Iterable<readonly [primary: ObjectKey, value: unknown]>>;

  async run(context: SourceContext<M>): Promise<void> {
    checkInterval('interval', this.interval);
    let previous: Map<string, string> | undefined;
    while (!context.signal.aborted) {
      const current = new Map([...(await this.poll(context))].map(([key, value]) => [keyOf(key), canonical(value)]));
      // Nothing says what a reconcile saw before the first poll, so that one triggers all.
      const keys = previous
        ? [...previous.keys(), ...current.keys()]
        : context.primaries().map((x) => keyOf(x.metadata));
      for (const key of new Set(keys)) {
        if (!previous || previous.get(key) !== current.get(key)) context.trigger(parseKey(key));
      }
      previous = current;
      await sleep(this.interval, context.signal);
    }
  }
}

/** Asks an outside system about each primary, 16 at a time, and triggers those whose answer has changed. */
export abstract class PerPrimaryPollingSource<M extends Model> {
  /** Milliseconds from the end of one round to the start of the next. */
  readonly interval: number = 30_000;

  /** Any JSON value. The first, and each that differs from the last, triggers the primary. */
  abstract poll(primary: Primary<M>, context: SourceContext<M>): Promise<unknown>;

  async run(context: SourceContext<M>): Promise<void> {
    checkInterval('interval', this.interval);
    const repeats = new RepeatLog(context.log);
    let previous = new Map<string, string>();
    while (!context.signal.aborted) {
      const current = new Map<string, string>();
      await forEachConcurrently(context.primaries(), async (primary) => {
        const { metadata } = primary;
        if (context.signal.aborted) return;
        try {
          current.set(metadata.uid, canonical(await this.poll(primary, context)));
          if (current.get(metadata.uid) !== previous.get(metadata.uid)) context.trigger(metadata);
        } catch (error) {
          if (context.signal.aborted) return;
          repeats.write('error', { object: keyOf(metadata), err: error }, `The poll failed: ${messageOf(error)}`);
        }
      });
      previous = current;
      await sleep(this.interval, context.signal);
    }
    repeats.flush();
  }
}
