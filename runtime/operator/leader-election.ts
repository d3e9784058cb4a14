import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { messageOf } from '../api/errors.js';
import { jsonEqual } from '../api/json.js';
import type { AnyObject, ObjectKey } from '../api/object.js';
import { sleep } from '../api/time.js';
import type { ApiClient } from '../client/api-client.js';
import { hasCode } from '../client/errors.js';
import { Lease } from '../kinds/index.js';
import type { Logger } from '../telemetry/log.js';
import type { LeaderElectionOptions } from './options.js';

interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

/** What an election tells the operator. */
export interface Candidate {
  elected(): void;
  deposed(): void;
}

/** The server insists on six fractional digits. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}

/** Competes for a Lease as client-go does: by durations measured on this machine, never by comparing clocks. */
export class LeaderElection {
  readonly key: ObjectKey;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  readonly #client: ApiClient;
  readonly #log: Logger;
  readonly #leaseDuration: number;
  readonly #renewDeadline: number;
  readonly #retryPeriod: number;
  readonly #stop = new AbortController();
  #observed: { spec: LeaseSpec; at: number } = { spec: {}, at: 0 };
  #validUntil = 0;
  #expiry: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #problem: string | undefined;

  constructor(client: ApiClient, key: ObjectKey, options: LeaderElectionOptions, log: Logger) {
    this.key = key;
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

  /** Why the Lease cannot be read or written, if so. */
  get problem(): string | undefined {
    return this.#problem;
  }

  start(candidate: Candidate): void {
    this.#running = this.#campaign(candidate);
  }

  /** Stops renewing. With `release` a standby need not wait for the Lease to run out. */
  async stop(release: boolean): Promise<void> {
    this.#stop.abort();
    await this.#running;
    clearTimeout(this.#expiry);
    this.#validUntil = 0;
    // A leader that has missed a renewal may still be named in the Lease.
    if (!release || this.#observed.spec.holderIdentity !== this.#identity) return;
    const client = this.#client.with({ signal: AbortSignal.timeout(Math.ceil(this.#renewDeadline / 2)) });
    // A renewal that was cut off may still land between the read and the write.
    for (let attempt = 1; attempt <= 3; attempt++) {
      try {
        const lease = await client.get(Lease, this.key);
        const spec = lease?.spec as LeaseSpec | undefined;
        if (spec?.holderIdentity !== this.#identity) return;
        await client.replace(Lease, {
          ...lease,
          spec: { ...spec, holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime() },
        });
        return;
      } catch (error) {
        if (!hasCode(error, 409)) return this.#log.warn(`The Lease was not released: ${messageOf(error)}`);
      }
    }
  }

  async #campaign(candidate: Candidate): Promise<void> {
    const { signal } = this.#stop;
    const depose = (): void => {
      if (this.#expiry === undefined) return;
      clearTimeout(this.#expiry);
      this.#expiry = undefined;
      this.#validUntil = 0;
      this.#log.warn('Lost leadership; standing by');
      candidate.deposed();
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
        if (!wasLeading) candidate.elected();
      }
      await sleep(this.#retryPeriod * (this.leading ? 1 : 0.25 + Math.random() / 4), signal);
    }
  }

  /** Whether the Lease is ours now, or `undefined` if that is unknown. */
  async #tryOnce(): Promise<boolean | undefined> {
    const attempt = new AbortController();
    const abort = (): void => attempt.abort(new Error('The Lease call got no answer in time'));
    const deadline = setTimeout(abort, this.#renewDeadline / 2);
    this.#stop.signal.addEventListener('abort', abort);
    try {
      const client = this.#client.with({ signal: attempt.signal });
      const won = await this.#claim(client, await client.get(Lease, this.key));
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

  async #claim(client: ApiClient, lease: AnyObject | undefined): Promise<boolean> {
    const old = (lease?.spec ?? {}) as LeaseSpec;
    if (lease && !jsonEqual(old, this.#observed.spec)) this.#observed = { spec: old, at: performance.now() };
    // A Lease that someone deleted is still its holder's until it would have run out.
    const { holderIdentity, leaseDurationSeconds = 0 } = this.#observed.spec;
    const mine = holderIdentity === this.#identity;
    if (!mine && holderIdentity && performance.now() < this.#observed.at + leaseDurationSeconds * 1000) return false;
    const spec: LeaseSpec = {
      holderIdentity: this.#identity,
      leaseDurationSeconds: Math.ceil(this.#leaseDuration / 1000),
      acquireTime: (mine && old.acquireTime) || microTime(),
      renewTime: microTime(),
      leaseTransitions: (old.leaseTransitions ?? 0) + Number(!!lease && !mine),
    };
    await (lease ? client.replace(Lease, { ...lease, spec }) : client.create(Lease, { metadata: this.key, spec }));
    this.#observed = { spec, at: performance.now() };
    return true;
  }
}
