import { badNumber } from '../authoring/numbers.js';
import type { Transform } from '../cache/normalizer.js';
import type { ClusterOptions } from '../client/kubeconfig.js';
import type { Namespaces } from '../cluster/namespaces.js';
import type { Overrides } from '../controller/overrides.js';
import type { LogFormat, Logger, LogLevel } from '../telemetry/log.js';

/** The Lease and its timings, in milliseconds. The defaults are client-go's. */
export interface LeaderElectionOptions {
  /** By default the operator's name, with a hash of the shard selector if there is one. Equivalent selectors share it. */
  readonly name?: string | undefined;
  /** By default the operator's own. */
  readonly namespace?: string | undefined;
  /** How long a standby waits after the last renewal that it saw. The default is 15 s. */
  readonly leaseDuration?: number | undefined;
  /** How long the leader goes on without a renewal. The default is 10 s. */
  readonly renewDeadline?: number | undefined;
  /** The time between tries. The default is 2 s. */
  readonly retryPeriod?: number | undefined;
}

/** How to run an operator. Times are in milliseconds. The queue settings replace those of every reconciler. */
export interface OperatorOptions<Services = unknown> extends ClusterOptions, Overrides {
  /** Replaces `namespaces` from `operator.yaml`. */
  readonly namespaces?: Namespaces | undefined;
  /** Reconciles only the primaries with these labels, under a Lease of their own. */
  readonly shardSelector?: string | undefined;
  /** Reconciles only while holding a Lease. It is off by default. */
  readonly leaderElection?: boolean | LeaderElectionOptions | undefined;
  /** Used in place of what `services.ts` makes, as in a test. */
  readonly services?: Services;
  readonly transforms?: readonly Transform[] | undefined;
  /** Used in place of the built-in logger. */
  readonly log?: Logger | undefined;
  readonly logLevel?: LogLevel | undefined;
  readonly logFormat?: LogFormat | undefined;
  /** Where to serve `/metrics`, such as `:8080`. */
  readonly metricsBindAddress?: string | undefined;
  /** Where to serve `/healthz` and `/readyz`, such as `:8081`. */
  readonly healthProbeBindAddress?: string | undefined;
  /** The loopback port on which to answer `explain`. */
  readonly explainPort?: number | undefined;
  /** How long one API request may take. The default is 30 s. */
  readonly requestTimeout?: number | undefined;
  /** Each watch is renewed after one to two times this, which is also how a dead one is found. The default is 60 s. */
  readonly watchTimeout?: number | undefined;
  /** How long `stop()` lets reconciles finish before it aborts them. The default is 20 s. */
  readonly shutdownTimeout?: number | undefined;
}

/** Throws if a time among the options is not one. The controllers and the election check their own. */
export function checkTimes(options: OperatorOptions): void {
  for (const name of ['requestTimeout', 'watchTimeout', 'shutdownTimeout', 'restoreWait'] as const) {
    const range = { least: 0, unbounded: name === 'shutdownTimeout' };
    const error = options[name] === undefined ? undefined : badNumber(`The option ${name}`, options[name], range);
    if (error) throw error;
  }
}
