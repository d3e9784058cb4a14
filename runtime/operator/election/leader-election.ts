import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { ApiClient } from '../../client/api-client.js';
import { hasCode } from '../../client/errors.js';
import type { OwnershipChange, WorkOwnership } from '../../cluster/work-ownership.js';
import { forEachConcurrently } from '../../kube/concurrency.js';
import { messageOf } from '../../kube/errors.js';
import type { ObjectKey } from '../../kube/object.js';
import { sleep } from '../../kube/time.js';
import type { Logger } from '../../telemetry/log.js';
import type { LeaderElectionOptions } from '../options.js';
import { LeaseLock } from './lease-lock.js';
import type { LeaseNames } from './lease-names.js';

/** Competes for leadership, which is to hold a Lease, or for a shard each Lease that its selector can have. */
export class LeaderElection implements WorkOwnership {
  readonly key: ObjectKey;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  readonly #client: ApiClient;
  readonly #log: Logger;
  readonly #leaseDuration: number;
  readonly #renewDeadline: number;
  readonly #retryPeriod: number;
  readonly #stop = new AbortController();
  readonly #names: LeaseNames;
  readonly #locks: Map<string, LeaseLock>;
  readonly #listeners: ((change: OwnershipChange) => void)[] = [];
  #validUntil = 0;
  #expiry: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #problem: string | undefined;

  constructor(client: ApiClient, namespace: string, names: LeaseNames, options: LeaderElectionOptions, log: Logger) {
    this.key = { name: names.own, namespace };
    this.#names = names;
    this.#locks = new Map(names.required.map((name) => [name, this.#lockOf(name)]));
    this.#client = client;
    this.#log = log;
    this.#leaseDuration = options.leaseDuration ?? 15_000;
    this.#renewDeadline = options.renewDeadline ?? 10_000;
    this.#retryPeriod = options.retryPeriod ?? 2000;
    if (!(
      this.#leaseDuration > this.#renewDeadline &&
      this.#renewDeadline > this.#retryPeriod &&
      this.#retryPeriod > 0
    )) {
      throw new Error('Leader election needs lease duration > renew deadline > retry period > 0');
    }
  }

  /** Read from the clock, so that it is right even before timers fire in a process that was frozen. */
  get leading(): boolean {
    return performance.now() < this.#validUntil;
  }

  /** The leader owns every key. */
  owns(): boolean {
    return this.leading;
  }

  onChange(listener: (change: OwnershipChange) => void): void {
    this.#listeners.push(listener);
  }

  /** Why the Lease cannot be read or written, if so. */
  problems(): string[] {
    return this.#problem ? [this.#problem] : [];
  }

  start(): void {
    this.#running = this.#campaign();
  }

  /** Stops renewing. With `release` a standby need not wait for the Lease to run out. */
  async stop(release: boolean): Promise<void> {
    this.#stop.abort();
    await this.#running;
    clearTimeout(this.#expiry);
    this.#validUntil = 0;
    if (!release) return;
    const client = this.#client.with({ signal: AbortSignal.timeout(Math.ceil(this.#renewDeadline / 2)) });
    await forEachConcurrently(this.#locks.values(), (lock) => lock.release(client)).catch((error: unknown) =>
      this.#log.warn(`The Lease was not released: ${messageOf(error)}`),
    );
  }

  #announce(change: OwnershipChange): void {
    for (const listener of this.#listeners) listener(change);
  }

  async #campaign(): Promise<void> {
    const { signal } = this.#stop;
    const depose = (): void => {
      if (this.#expiry === undefined) return;
      clearTimeout(this.#expiry);
      this.#expiry = undefined;
      this.#validUntil = 0;
      this.#log.warn('Lost leadership; standing by');
      this.#announce('lost');
    };
    while (!signal.aborted) {
      // The others' wait begins when they see the write, which is no sooner than now.
      const validUntil = performance.now() + this.#renewDeadline;
      const won = await this.#tryOnce();
      if (won === false || !this.leading) depose();
      if (won && !signal.aborted && performance.now() < validUntil) {
        const wasLeading = this.#expiry !== undefined;
        clearTimeout(this.#expiry);
        this.#validUntil = validUntil;
        this.#expiry = setTimeout(depose, validUntil - performance.now());
        if (!wasLeading) this.#log.info(`Leading, with the Lease ${this.key.namespace}/${this.key.name}`);
        if (!wasLeading) this.#announce('gained');
      }
      await sleep(this.#retryPeriod * (this.leading ? 1 : 0.25 + Math.random() / 4), signal);
    }
  }

  /** Whether the Lease is ours now, or `undefined` if that is unknown. */
  async #tryOnce(): Promise<boolean | undefined> {
    const attempt = new AbortController();
    setMaxListeners(0, attempt.signal);
    const abort = (): void => attempt.abort(new Error('The Lease call got no answer in time'));
    const deadline = setTimeout(abort, this.#renewDeadline / 2);
    this.#stop.signal.addEventListener('abort', abort);
    try {
      const client = this.#client.with({ signal: attempt.signal });
      const won = await this.#claim(client);
      this.#problem = undefined;
      return won;
    } catch (error) {
      if (hasCode(error, 409) || this.#stop.signal.aborted) return undefined;
      if (this.#problem !== messageOf(error)) this.#log.error(messageOf(error));
      this.#problem = messageOf(error);
      return undefined;
    } finally {
      clearTimeout(deadline);
      this.#stop.signal.removeEventListener('abort', abort);
    }
  }

  /** All are read before any is claimed, so that a standby waits for them to run out together and not in turn. */
  async #claim(client: ApiClient): Promise<boolean> {
    const standing = this.#expiry === undefined;
    await forEachConcurrently(this.#locks.values(), (lock) => lock.read(client));
    // Everyone claims the same one first, so two candidates never hold a part each.
    for (const lock of this.#locks.values()) if (!(await lock.claim(client, this.#leaseDuration))) return false;
    return standing && (await this.#findOthers(client)) ? this.#claim(client) : true;
  }

  /** Looks for the Leases of other spellings, and says whether there is one more to hold. */
  async #findOthers(client: ApiClient): Promise<boolean> {
    const { size } = this.#locks;
    const unknown = this.#names.possible.filter((name) => !this.#locks.has(name));
    await forEachConcurrently(unknown, async (name) => {
      const lock = this.#lockOf(name);
      if (await lock.read(client)) this.#locks.set(name, lock);
    });
    return this.#locks.size > size;
  }

  #lockOf(name: string): LeaseLock {
    return new LeaseLock({ ...this.key, name }, this.#identity);
  }
}
