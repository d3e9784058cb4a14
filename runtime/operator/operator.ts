import type { OperatorDefinition } from '../authoring/definition.js';
import type { Namespaces } from '../cluster/namespaces.js';
import { createLogger, type Logger } from '../telemetry/log.js';
import type { Health } from './health.js';
import type { Lifecycle } from './lifecycle.js';
import type { OperatorOptions } from './options.js';
import { RunningOperator, type Subscriber } from './running-operator.js';

/** One call of `start()`. */
interface Start {
  running?: RunningOperator;
  /** Settles when every component has started. */
  opened?: Promise<void>;
  /** Settles when the caches are filled too. */
  started?: Promise<void>;
  readonly cancel: AbortController;
}

/**
 * Runs an operator inside your own program. It reads no flags, handles no signals and never ends the process:
 * {@link run} does those, and is what most operators use.
 *
 * @example
 * ```ts
 * import { Operator } from 'crdsmith';
 * import { definition } from './controllers.gen.js';
 *
 * const embedded = new Operator(definition, { kubeconfig: 'kubeconfig.yaml', namespaces: ['team-a'] });
 * await embedded.start();
 * process.once('SIGTERM', () => void embedded.stop());
 * ```
 */
export class Operator<Services = unknown> {
  /** @internal Each is given the event stream of every later start. */
  readonly eventSubscribers: Subscriber[] = [];
  readonly #definition: OperatorDefinition<Services>;
  readonly #log: Logger;
  #options: OperatorOptions<Services>;
  #current: Start | undefined;
  /** The components that are running, or are still being stopped. */
  #lifecycle: Lifecycle | undefined;
  #stopped: Promise<void> = Promise.resolve();

  /**
   * Does nothing to the cluster until `start()`.
   *
   * @param definition - The `definition` that `controllers.gen.ts` exports.
   * @param options - Which cluster to use, and how to run.
   */
  constructor(definition: OperatorDefinition<Services>, options: OperatorOptions<NoInfer<Services>> = {}) {
    this.#definition = definition;
    this.#options = options;
    this.#log = options.log ?? createLogger(options.logLevel, options.logFormat);
  }

  /** @internal */
  get runningOperator(): RunningOperator | undefined {
    return this.#current?.running;
  }

  /**
   * Starts watching and reconciling. Resolves when every cache is filled, or `stop()` is called. A missing CRD, right
   * or server is logged, shown by `health()` and waited for. Calling it again changes nothing.
   *
   * @throws If a setting or the kubeconfig is at fault, a port is taken, or `createServices` throws.
   */
  start(): Promise<void> {
    if (this.#current) return this.#current.started!;
    const start: Start = (this.#current = { cancel: new AbortController() });
    const { signal } = start.cancel;
    start.opened = this.#stopped.then(() => {
      if (signal.aborted) return;
      start.running = new RunningOperator(this.#definition, this.#options, this.#log, this.eventSubscribers);
      this.#lifecycle = start.running.lifecycle;
      return this.#lifecycle.start();
    });
    start.started = start.opened.then(
      async () => {
        await start.running?.cluster.filled(signal);
        if (!signal.aborted) this.#log.info(`${this.#definition.name} has started`);
      },
      async (error: unknown) => {
        if (this.#current === start) await this.stop();
        throw error;
      },
    );
    return start.started;
  }

  /**
   * Lets reconciles finish for up to `shutdownTimeout`, gives up the Lease, and closes the services and every
   * connection. It is safe at any time, and `start()` can follow it.
   */
  stop(): Promise<void> {
    const start = this.#current;
    if (!start) return this.#stopped;
    this.#current = undefined;
    start.cancel.abort();
    return (this.#stopped = start
      .opened!.catch(() => undefined)
      .then(async () => {
        await start.running?.lifecycle.stop();
        this.#lifecycle = undefined;
      }));
  }

  /** @internal Gives up at once, even during a `stop()`, in a process that is about to exit. */
  async abandon(): Promise<void> {
    await this.#lifecycle?.abandon();
  }

  /** Whether the operator is ready and leading, and if not ready why. It is what `/readyz` reports. */
  health(): Health {
    return (
      this.runningOperator?.health() ?? { ready: false, leading: false, problems: ['The operator is not running'] }
    );
  }

  /**
   * Changes the watched namespaces, at once and for later starts. Nothing in one that is dropped is deleted or cleaned up.
   *
   * @throws If a running operator would switch between `'all'` and anything else. Stop it first for that.
   */
  setNamespaces(namespaces: Namespaces): void {
    this.runningOperator?.cluster.setNamespaces(namespaces);
    this.#options = { ...this.#options, namespaces };
  }
}
