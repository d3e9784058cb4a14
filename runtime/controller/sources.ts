import type { AnyModel } from '../authoring/definition.js';
import type { Primary } from '../authoring/model.js';
import type { SourceContext } from '../authoring/source.js';
import type { Cache } from '../cache/cache.js';
import { messageOf } from '../kube/errors.js';
import { keyOf } from '../kube/object.js';
import { backoffDelay, sleep } from '../kube/time.js';
import type { Logger } from '../telemetry/log.js';

interface Runnable {
  run(context: SourceContext<AnyModel>): Promise<void>;
}

/** What a controller's sources are given. */
export interface SourceDependencies {
  readonly primaries: Cache;
  readonly services: unknown;
  readonly log: Logger;
}

const backoff = { initial: 250, max: 60_000 };

/** Runs a source until its signal aborts, and again after each failure. */
async function runSource(source: Runnable, context: SourceContext<AnyModel>): Promise<void> {
  const { signal, log } = context;
  for (let failures = 0; !signal.aborted;) {
    const started = performance.now();
    try {
      return await source.run(context);
    } catch (error) {
      if (signal.aborted) return;
      log.error({ err: error }, `The source failed: ${messageOf(error)}`);
    }
    failures = performance.now() - started > backoff.max ? 1 : failures + 1;
    await sleep(backoffDelay(backoff, failures), signal);
  }
}

/** The author's sources of one controller. Each time that this replica leads, they are made and run anew. */
export class Sources {
  readonly #classes: Readonly<Record<string, new () => Runnable>>;
  readonly #dependencies: SourceDependencies;
  #ended: Promise<unknown> = Promise.resolve();

  constructor(classes: Readonly<Record<string, new () => Runnable>>, dependencies: SourceDependencies) {
    this.#classes = classes;
    this.#dependencies = dependencies;
  }

  /** Resolves when all that were started have returned. */
  get ended(): Promise<unknown> {
    return this.#ended;
  }

  /** Runs them until `signal` aborts. The last ones may still hold a port or a subscription, so those end first. */
  start(signal: AbortSignal, onTrigger: (source: string, key: string) => void): void {
    this.#ended = this.#ended.then(() => this.#runAll(signal, onTrigger));
  }

  #runAll(signal: AbortSignal, onTrigger: (source: string, key: string) => void): Promise<unknown> {
    const { primaries, services, log } = this.#dependencies;
    const runs = Object.entries(this.#classes).map(async ([source, Code]) =>
      runSource(new Code(), {
        signal,
        services,
        log: log.child({ source }),
        primaries: () => [...primaries.entries()].map(([, object]) => object as Primary<AnyModel>),
        trigger: (primary) => {
          const key = primaries.spec.kind.namespaced ? keyOf(primary) : primary.name;
          if (primaries.get(key)) onTrigger(source, key);
          return !!primaries.get(key);
        },
      }),
    );
    return Promise.all(runs).catch((error: unknown) =>
      log.error({ err: error }, `A source cannot start: ${messageOf(error)}`),
    );
  }
}
