import type { Server } from 'node:http';
import type { OperatorDefinition } from '../authoring/definition.js';
import type { Namespaces } from '../cluster/namespaces.js';
import { messageOf } from '../kube/errors.js';
import { createLogger, type Logger } from '../telemetry/log.js';
import { close, serve } from './endpoints.js';
import type { Health } from './health.js';
import type { OperatorOptions } from './options.js';
import { routesByAddress } from './routes.js';
import { Session, type SessionHooks } from './running-operator.js';

/** One `start()`, and what it has opened so far. */
interface Run {
  session?: Session;
  readonly servers: Server[];
  opened?: Promise<void>;
  started?: Promise<void>;
  cancelled: boolean;
}

/** Runs an operator inside your own program. `run` does the same as a command, with flags and signals. */
export class Operator<Services = unknown> {
  /** @internal */
  hooks: SessionHooks = {};
  readonly #definition: OperatorDefinition<Services>;
  readonly #log: Logger;
  #options: OperatorOptions<Services>;
  #run: Run | undefined;
  #lastSession: Session | undefined;
  #stopped: Promise<void> = Promise.resolve();

  constructor(definition: OperatorDefinition<Services>, options: OperatorOptions<NoInfer<Services>> = {}) {
    this.#definition = definition;
    this.#options = options;
    this.#log = options.log ?? createLogger(options.logLevel, options.logFormat);
  }

  /** @internal */
  get session(): Session | undefined {
    return this.#run?.session;
  }

  /**
   * Resolves when every cache is filled, or `stop()` is called. It rejects on a fault in its settings. A missing CRD,
   * right or server is logged, shown by `health()` and waited for. Calling it again changes nothing.
   */
  start(): Promise<void> {
    if (this.#run) return this.#run.started!;
    const run: Run = (this.#run = { servers: [], cancelled: false });
    run.opened = this.#stopped.then(() => this.#open(run));
    run.started = run.opened.then(
      async () => {
        await run.session?.filled();
        if (!run.cancelled) this.#log.info(`${this.#definition.name} has started`);
      },
      async (error: unknown) => {
        if (this.#run === run) await this.stop();
        throw error;
      },
    );
    return run.started;
  }

  /** Lets reconciles finish and then closes everything. It is safe at any time, and `start()` can follow it. */
  stop(): Promise<void> {
    const run = this.#run;
    if (!run) return this.#stopped;
    this.#run = undefined;
    run.cancelled = true;
    return (this.#stopped = run
      .opened!.catch(() => undefined)
      .then(async () => {
        await run.session?.close();
        this.#lastSession = undefined;
        await Promise.all(run.servers.map(close));
      }));
  }

  /** @internal Gives up at once, even during a `stop()`, in a process that is about to exit. */
  async abandon(): Promise<void> {
    await this.#lastSession?.abandon();
  }

  /** What `/readyz` reports. */
  health(): Health {
    return this.#run?.session?.health() ?? { ready: false, leading: false, problems: ['The operator is not running'] };
  }

  /** Changes the watched namespaces. Nothing in one that is dropped is deleted or cleaned up. */
  setNamespaces(namespaces: Namespaces): void {
    this.#run?.session?.setNamespaces(namespaces);
    this.#options = { ...this.#options, namespaces };
  }

  async #open(run: Run): Promise<void> {
    if (run.cancelled) return;
    const session = (run.session = new Session(this.#definition, this.#options, this.#log, this.hooks));
    this.#lastSession = session;
    for (const [address, routes] of routesByAddress(session, this.#options))
      run.servers.push(await serve(address, routes));
    await session.open();
    session.preflight().then(
      (missing) =>
        missing.length > 0 && this.#log.error(`The operator lacks:\n${missing.map((x) => `  - ${x}`).join('\n')}`),
      (error: unknown) => this.#log.warn(`The start-up check was skipped: ${messageOf(error)}`),
    );
  }
}
