import type { Context, DependentContext } from '../authoring/context.js';
import type { AnyModel } from '../authoring/definition.js';
import type { ApiClient } from '../client/api-client.js';
import type { FieldChange } from '../kube/diff.js';
import type { AnyKind } from '../kube/kind.js';
import type { AnyObject } from '../kube/object.js';
import type { DriftedField } from '../ownership/field-ownership.js';
import type { Restore } from '../ownership/restore.js';
import type { StateDocument } from '../state/state-document.js';

/** Something that a dry run would have done. */
export interface PlannedChange {
  readonly action: 'create' | 'update' | 'recreate' | 'delete' | 'release';
  readonly dependent?: string;
  readonly kind: string;
  readonly object: string;
  readonly fields: readonly FieldChange[];
  readonly restartsPods?: boolean;
  /** What outlives a recreation, such as `Pods and claims`, or what an adopted object has beyond what is desired. */
  readonly keeps?: string | undefined;
  /** What a write through `context.client` would have stored. The plan compares it with the live object. */
  readonly byClient?: { readonly kind: AnyKind; readonly object: AnyObject } | undefined;
}

/** One reconcile of one primary, as its dependents see it. */
export interface DependentRun {
  readonly primary: AnyObject;
  /** Writes as the runtime's field manager. */
  readonly client: ApiClient;
  readonly context: Context<AnyModel>;

  readonly state: StateDocument;
  /** Set if the primary came from a backup. */
  readonly restore: Restore | undefined;
  /** The dependents that the author has read through `context.get`. */
  readonly read: ReadonlySet<string>;
  /** Whether a dependent could not simply be made again, as a volume or a password that is made once could not. */
  keepsData: boolean;
  /** Collects changes. It is there only in a dry run. */
  readonly plan: PlannedChange[] | undefined;
  /** What this reconcile has written, in words and in order. */
  readonly journal: string[];
  /** The context for a dependent's `desired()`. */
  contextWith(current: () => Promise<unknown>): DependentContext<AnyModel, string>;
  /** Notes that this reconcile made, and so knows, a version of a dependent's object. Its event need wake nobody. */
  saw(dependent: string, version: string): void;
  /** Throws unless the server still has the primary as this reconcile saw it. Comes before all that cannot be undone. */
  confirmPrimary(): Promise<void>;
  /** Ends this reconcile in favour of one with fresher caches. */
  supersede(): never;
  deletePrimary(reason: string): Promise<void>;
  /** Has the primary reconciled again within this many milliseconds. */
  wakeWithin(ms: number): void;
  /** Notes that another writer has taken a field of a dependent. */
  drifted(dependent: string, object: AnyObject, drifted: DriftedField): Promise<void>;
}

/** How often to look at something that is being deleted, in case no event tells of its end. */
export const deletionPoll = 2000;

/** The version that stands for an object's deletion. */
export function goneVersion(uid: string): string {
  return `${uid}@gone`;
}
