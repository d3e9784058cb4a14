import type { ApiClient } from '../client/api-client.js';
import type { Effects } from '../effects/effects.js';
import type { Freshness } from '../effects/freshness.js';
import type { AnyObject } from '../kube/object.js';
import type { Restore } from '../ownership/restore.js';
import type { StateDocument } from './state-document.js';

/** One reconcile of one primary, as the code that looks after its state sees it. */
export interface StateRun {
  readonly primary: AnyObject;
  /** How many reconciles of this primary have failed in a row before this one. */
  readonly attempt: number;
  /** Set if the primary came from a backup. */
  readonly restore: Restore | undefined;
  readonly effects: Effects;
  /** The runtime's client for the primary's own cluster. */
  readonly client: ApiClient;
  readonly freshness: Freshness;
  readonly state: StateDocument;
  /** Has the primary reconciled again within this many milliseconds. */
  wakeWithin(ms: number): void;
}
