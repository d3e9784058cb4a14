import type { KubeConfig } from '@kubernetes/client-node';
import type { Caches } from '../cache/caches.js';
import type { ApiClient } from '../client/api-client.js';
import type { EventRecorder } from '../effects/event-recorder.js';
import type { History, ReconcileNote } from '../inspect/history.js';
import type { Named } from '../ownership/ownership.js';
import type { Logger } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Overrides } from './overrides.js';

/** What the operator provides to its controllers, from one `start()` to the next `stop()`. */
export interface Host {
  readonly operator: Named;
  readonly caches: Caches;
  /** Feeds the caches, and refuses writes without leadership. */
  readonly client: ApiClient;
  readonly kubeConfig: KubeConfig;
  readonly ownNamespace: string;
  readonly services: unknown;
  readonly shardSelector: string | undefined;
  readonly overrides: Overrides;
  readonly events: EventRecorder;
  readonly history: History;
  readonly log: Logger;
  readonly metrics: Metrics;
  /** Hears of each reconcile when it has ended. */
  readonly onReconcile: ((controller: string, object: string, note: ReconcileNote) => void) | undefined;
}
