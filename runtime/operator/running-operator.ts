import { setMaxListeners } from 'node:events';
import type { KubeConfig } from '@kubernetes/client-node';
import type { OperatorDefinition } from '../authoring/definition.js';
import type { Cache } from '../cache/cache.js';
import { Caches } from '../cache/caches.js';
import { CacheNormalizer } from '../cache/normalizer.js';
import { Pacer } from '../cache/pacer.js';
import { ApiClient } from '../client/api-client.js';
import { loadKubeConfig, ownNamespace } from '../client/kubeconfig.js';
import { Transport } from '../client/transport.js';
import { NamespaceScope } from '../cluster/namespace-scope.js';
import { listedNamespaces, type Namespaces } from '../cluster/namespaces.js';
import { Controller } from '../controller/controller.js';
import type { Host } from '../controller/host.js';
import { EventRecorder } from '../effects/event-recorder.js';
import { History } from '../inspect/history.js';
import { messageOf } from '../kube/errors.js';
import { resourceName } from '../kube/kind.js';
import { within } from '../kube/time.js';
import { Ownership } from '../ownership/ownership.js';
import type { Logger } from '../telemetry/log.js';
import { Metrics } from '../telemetry/metrics.js';
import { leasePermissions, needsOf, operatorPermissions } from '../topology/permissions.js';
import { LeaderElection } from './election/leader-election.js';
import { leaseNames } from './election/lease-names.js';
import type { Health } from './health.js';
import { checkTimes, type OperatorOptions } from './options.js';
import { missingKinds, missingPermissions } from './preflight.js';
import { withRbacAdvice } from './rbac-advice.js';

/** What only crdsmith's own commands and test kit ask of a session. */
export interface SessionHooks {
  /** Fills the caches, and then neither reconciles nor writes. */
  readonly dryRun?: boolean;
  readonly onReconcile?: Host['onReconcile'];
}

/** How long aborted reconciles get to return. */
const abortGrace = 2000;

/** An operator from one `start()` to the next `stop()`. Nothing in it is used again. */
export class Session {
  readonly metrics: Metrics = new Metrics();
  readonly caches: Caches;
  readonly election: LeaderElection | undefined;
  controllers: readonly Controller[] = [];
  readonly #definition: OperatorDefinition;
  readonly #options: OperatorOptions;
  readonly #hooks: SessionHooks;
  readonly #log: Logger;
  readonly #kubeConfig: KubeConfig;
  readonly #transport: Transport;
  readonly #client: ApiClient;
  readonly #events: EventRecorder;
  readonly #scope: NamespaceScope;
  readonly #closers: (() => unknown)[] = [];
  readonly #stopping = new AbortController();
  #namespaces: Namespaces;
  #opening: Promise<void> | undefined;
  #onFilled: (() => void) | undefined;
  #open = false;

  constructor(definition: OperatorDefinition, options: OperatorOptions, log: Logger, hooks: SessionHooks) {
    checkTimes(options);
    const { requestTimeout, watchTimeout = 60_000, shardSelector, leaderElection } = options;
    this.#definition = definition;
    this.#options = options;
    this.#hooks = hooks;
    this.#log = log;
    setMaxListeners(0, this.#stopping.signal);
    this.#namespaces = options.namespaces ?? definition.namespaces ?? 'all';
    this.#kubeConfig = loadKubeConfig(options);
    const namespace = ownNamespace(this.#kubeConfig);
    const userAgent = `${definition.name} crdsmith`;
    const transport = (this.#transport = new Transport(this.#kubeConfig, {
      log,
      metrics: this.metrics,
      userAgent,
      requestTimeout,
      advise: withRbacAdvice,
    }));
    const managers = new Set(
      definition.controllers.flatMap(({ topology }) => new Ownership(definition, topology).managers),
    );
    const normalizer = new CacheNormalizer((manager) => managers.has(manager), options.transforms ?? [], log);
    const dependencies = { transport, pacer: new Pacer(), normalizer, log, watchTimeout };
    this.caches = new Caches(dependencies, this.#namespaces !== 'all');
    this.#scope = new NamespaceScope(dependencies, namespace, (namespaces, share) => {
      for (const cache of this.caches.all) cache.cover(namespaces, share);
      this.#checkFilled();
    });
    const plain = new ApiClient(transport, { fieldManager: definition.name, namespace });
    if (leaderElection && !hooks.dryRun) {
      const lease = leaderElection === true ? {} : leaderElection;
      const names = leaseNames(definition.name, shardSelector, lease.name);
      this.election = new LeaderElection(plain, lease.namespace ?? namespace, names, lease, log);
    }
    const beforeSend = (): void => {
      if (this.election && !this.election.leading) throw new Error('This replica is not the leader');
    };
    this.#client = plain.with({ observer: this.caches, beforeSend, dryRun: hooks.dryRun });
    this.#events = new EventRecorder(plain.with({ beforeSend }), definition.name, log);
  }

  /** Makes the services and controllers, and starts the watches. */
  open(): Promise<void> {
    return (this.#opening ??= this.#assemble());
  }

  /** Resolves when every cache is filled, or the session is closed. */
  filled(): Promise<void> {
    return new Promise((resolve) => {
      this.#onFilled = resolve;
      this.#checkFilled();
    });
  }

  health(): Health {
    const problems = this.#allCaches().flatMap((cache) => {
      const faults = cache.faults();
      return faults.length > 0 || cache.synced()
        ? faults
        : `The first list of ${resourceName(cache.spec.kind)} is not in yet`;
    });
    if (this.election?.problem) problems.push(this.election.problem);
    if (!this.#open) problems.push('The operator is not running');
    return {
      ready: problems.length === 0,
      leading: this.#open && (this.election?.leading ?? true),
      problems: [...new Set(problems)],
    };
  }

  /** The errors that keep watches from running. */
  faults(): string[] {
    return [...new Set(this.#allCaches().flatMap((cache) => cache.faults()))];
  }

  setNamespaces(namespaces: Namespaces): void {
    if ((namespaces === 'all') !== (this.#namespaces === 'all')) {
      throw new Error('A running operator cannot switch between all namespaces and some. Stop it first.');
    }
    if (this.#open) this.#scope.set(namespaces);
    this.#namespaces = namespaces;
  }

  /** Describes every CRD and right that is missing. A check that fails is logged, and spoils no other. */
  async preflight(): Promise<string[]> {
    const own = ownNamespace(this.#kubeConfig);
    const watched = listedNamespaces(this.#namespaces, own);
    const needs = needsOf(operatorPermissions(this.#definition.controllers, this.#namespaces), watched, own);
    if (this.election) needs.push(...needsOf(leasePermissions, watched, this.election.key.namespace ?? own));
    const { signal } = this.#stopping;
    const skipped = (error: unknown): void => {
      if (!signal.aborted) this.#log.warn(`A start-up check was skipped: ${messageOf(error)}`);
    };
    const found = [
      missingKinds(this.#transport, this.#definition, signal, skipped),
      missingPermissions(this.#transport, needs, signal, skipped),
    ];
    return (await Promise.all(found)).flat();
  }

  /** Lets reconciles finish, aborts those that do not, gives up the Lease, and leaves no socket or timer behind. */
  async close(): Promise<void> {
    this.#stopping.abort();
    await this.#opening?.catch(() => undefined);
    this.#open = false;
    this.#checkFilled();
    let drained = false;
    const ended = Promise.all(this.controllers.map((controller) => controller.close())).then(() => (drained = true));
    await within(this.#options.shutdownTimeout ?? 20_000, ended);
    for (const controller of this.controllers) controller.interrupt();
    await within(abortGrace, ended);
    if (!drained) this.#log.warn('A reconcile or source ignores its signal, and is left behind');
    await within(1000, this.#events.flush());
    // Code that is still running may act outside the cluster, so then the Lease is left to run out.
    await this.election?.stop(drained);
    this.#scope.stop();
    for (const cache of this.caches.all) cache.stop();
    this.#transport.close();
    for (const close of this.#closers.reverse()) {
      try {
        await close();
      } catch (error) {
        this.#log.error({ err: error }, `A service did not close: ${messageOf(error)}`);
      }
    }
  }

  /**
   * Aborts all reconciles and gives up the Lease, in a process that is about to exit. It does not wait long for them,
   * since the code that has thrown may be the one that a reconcile is waiting for.
   */
  async abandon(): Promise<void> {
    this.#stopping.abort();
    this.#open = false;
    this.#standDown();
    await within(abortGrace, Promise.all(this.controllers.map((controller) => controller.close())));
    await within(1000, this.#events.flush());
    await this.election?.stop(true);
  }

  /** Stops as a killed process would: at once, and without another request. */
  crash(): void {
    this.#transport.close();
    this.#standDown();
  }

  #standDown(): void {
    for (const controller of this.controllers) controller.standBy();
    for (const controller of this.controllers) controller.interrupt();
  }

  async #assemble(): Promise<void> {
    const { dryRun = false, onReconcile } = this.#hooks;

    const services = this.#options.services ?? (await this.#createServices(dryRun));
    if (this.#stopping.signal.aborted) return;
    const host: Host = {
      log: this.#log,
      kubeConfig: this.#kubeConfig,
      operator: this.#definition,
      caches: this.caches,
      client: this.#client,
      ownNamespace: ownNamespace(this.#kubeConfig),
      shardSelector: this.#options.shardSelector,
      overrides: this.#options,
      events: this.#events,
      history: new History(),
      metrics: this.metrics,
      services,
      onReconcile,
    };
    this.controllers = this.#definition.controllers.map((definition) => new Controller(definition, host));
    for (const cache of this.caches.all) cache.onState(() => this.#checkFilled());
    this.#scope.set(this.#namespaces);
    this.#open = true;
    const lead = (): void => this.controllers.forEach((controller) => this.#open && controller.lead());
    const elected = (): void => {
      // Caches that lack the last leader's writes would have this one undo them, or take them for done.
      for (const cache of this.caches.all) cache.catchUp();
      lead();
    };
    if (this.election) this.election.start({ elected, deposed: () => this.#standDown() });
    else if (!dryRun) lead();
  }

  async #createServices(dryRun: boolean): Promise<unknown> {
    const onStop = (close: () => unknown): void => void this.#closers.push(close);
    try {
      return await this.#definition.createServices?.({ log: this.#log, kubeConfig: this.#kubeConfig, dryRun, onStop });
    } catch (error) {
      throw new Error(`createServices failed: ${messageOf(error)}`, { cause: error });
    }
  }

  #allCaches(): Cache[] {
    return [...this.caches.all, ...(this.#scope.cache ? [this.#scope.cache] : [])];
  }

  #checkFilled(): void {
    if (this.#stopping.signal.aborted || this.#allCaches().every((cache) => cache.synced())) this.#onFilled?.();
  }
}
