import type { KubeConfig } from '@kubernetes/client-node';
import type { Cache } from '../cache/cache.js';
import { Caches } from '../cache/caches.js';
import type { CacheNormalizer } from '../cache/normalizer.js';
import { Pacer } from '../cache/pacer.js';
import type { ApiClient, ClientOptions, Reader } from '../client/api-client.js';
import { resourceName } from '../kube/kind.js';
import type { Logger } from '../telemetry/log.js';
import type { Connection } from './connection.js';
import { NamespaceScope } from './namespace-scope.js';
import type { Namespaces } from './namespaces.js';
import type { WorkOwnership } from './work-ownership.js';

/** What a `Cluster` is made from. */
export interface ClusterDependencies {
  readonly connection: Connection;
  readonly namespaces: Namespaces;
  readonly workOwnership: WorkOwnership;
  readonly normalizer: CacheNormalizer;
  readonly watchTimeout: number;
  readonly log: Logger;
}

/** One cluster as controllers use it: a client, the caches that its answers feed, and the namespaces that they hold. */
export class Cluster {
  readonly kubeConfig: KubeConfig;
  readonly ownNamespace: string;
  readonly caches: Caches;
  /** For reads outside a reconcile. To write, use `clientFor`. */
  readonly reader: Reader;
  readonly #connection: Connection;
  readonly #workOwnership: WorkOwnership;
  readonly #scope: NamespaceScope;
  #namespaces: Namespaces;
  #watching = false;
  readonly #waiting: (() => void)[] = [];

  constructor({ connection, namespaces, workOwnership, normalizer, watchTimeout, log }: ClusterDependencies) {
    const shared = { transport: connection.transport, pacer: new Pacer(), normalizer, log, watchTimeout };
    this.kubeConfig = connection.kubeConfig;
    this.ownNamespace = connection.ownNamespace;
    this.caches = new Caches(shared, namespaces !== 'all', () => this.#checkFilled());
    this.reader = connection.client.with({ observer: this.caches });
    this.#connection = connection;
    this.#workOwnership = workOwnership;
    this.#namespaces = namespaces;
    this.#scope = new NamespaceScope(shared, this.ownNamespace, (chosen, share) => {
      this.caches.cover(chosen, share);
      this.#checkFilled();
    });
  }

  /** A client that acts for the primary under `key`. Its writes are refused while this replica does not own that key. */
  clientFor(key: string, options: Partial<Omit<ClientOptions, 'beforeSend'>>): ApiClient {
    const beforeSend = (): void => {
      if (!this.#workOwnership.owns(key)) throw new Error('This replica is not the leader');
    };
    return this.#connection.client.with({ observer: this.caches, ...options, beforeSend });
  }

  get namespaces(): Namespaces {
    return this.#namespaces;
  }

  setNamespaces(namespaces: Namespaces): void {
    if ((namespaces === 'all') !== (this.#namespaces === 'all')) {
      throw new Error('A running operator cannot switch between all namespaces and some. Stop it first.');
    }
    if (this.#watching) this.#scope.set(namespaces);
    this.#namespaces = namespaces;
  }

  /** Starts the watches of the caches that have been acquired, and of those that will be. */
  start(): void {
    this.#scope.set(this.#namespaces);
    this.#watching = true;
  }

  /** Ends every watch, request and connection. */
  stop(): void {
    this.#watching = false;
    this.#scope.stop();
    for (const cache of this.caches.all) cache.stop();
    this.#connection.transport.close();
  }

  /** Resolves when every cache has its first list, or `signal` aborts. */
  filled(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      signal?.addEventListener('abort', () => resolve());
      this.#waiting.push(resolve);
      this.#checkFilled();
    });
  }

  /** Has every cache read all that has been written so far, by anyone. Until then it does not count as current. */
  catchUp(): void {
    for (const cache of this.caches.all) cache.catchUp();
  }

  /** The errors that keep watches from running. */
  faults(): string[] {
    return [...new Set(this.#allCaches().flatMap((cache) => cache.faults()))];
  }

  /** Why the caches cannot be relied on yet: their faults, and the lists that are still on their way. */
  problems(): string[] {
    return this.#allCaches().flatMap((cache) => {
      const faults = cache.faults();
      return faults.length > 0 || cache.synced()
        ? faults
        : `The first list of ${resourceName(cache.spec.kind)} is not in yet`;
    });
  }

  #allCaches(): Cache[] {
    return [...this.caches.all, ...(this.#scope.cache ? [this.#scope.cache] : [])];
  }

  #checkFilled(): void {
    if (this.#waiting.length === 0 || !this.#allCaches().every((cache) => cache.synced())) return;
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
