import type { ReconcileResult } from '../telemetry/metrics.js';

/** One reason for a reconcile. It holds the paths of changed fields, and never their values. */
export interface TriggerNote {
  /** `created`, `updated` or `deleted` for an object; otherwise such as `listed`, `retry` or `resync`. */
  readonly cause: string;
  /** The relation or source that it came through. */
  readonly relation?: string | undefined;
  readonly object?: string | undefined;
  readonly fields?: readonly string[] | undefined;
}

/** How one node of the workflow fared. */
export interface NodeNote {
  readonly name: string;
  readonly state: string;
  readonly reason?: string | undefined;
}

/** What is remembered of one reconcile. */
export interface ReconcileNote {
  readonly id: string;
  readonly result: ReconcileResult;
  /** In epoch milliseconds. */
  readonly startedAt: number;
  readonly durationMs: number;
  readonly triggers: readonly TriggerNote[];
  readonly writes: readonly string[];
  /** Whether there were more triggers or writes than fit. */
  readonly truncated: boolean;
  readonly nodes: readonly NodeNote[] | undefined;
  /** What the primary's deletion waits for. */
  readonly waiting: string | undefined;
  readonly error: string | undefined;
}

/** How many triggers, writes and changed fields one note keeps. */
export const noteLimit = 20;

const perPrimary = 10;
const total = 2000;

function idOf(controller: string, uid: string): string {
  return `${controller} ${uid}`;
}

/** The last reconciles of the most recently active primaries, bounded in total. */
export class History {
  readonly #notes = new Map<string, ReconcileNote[]>();
  #size = 0;

  get(controller: string, uid: string): readonly ReconcileNote[] {
    return this.#notes.get(idOf(controller, uid)) ?? [];
  }

  add(controller: string, uid: string, note: ReconcileNote): void {
    const id = idOf(controller, uid);
    const notes = [...this.#take(id), note];
    // The last run of the workflow stays on record, however many reconciles have skipped it since.
    if (notes.length > perPrimary) notes.splice(notes.findLastIndex(({ nodes }) => nodes) === 0 ? 1 : 0, 1);
    this.#notes.set(id, notes);
    this.#size += notes.length;
    if (this.#size <= total) return;
    for (const oldest of this.#notes.keys()) {
      if (this.#size <= total * 0.9) break;
      this.#take(oldest);
    }
  }

  forget(controller: string, uid: string): void {
    this.#take(idOf(controller, uid));
  }

  #take(id: string): readonly ReconcileNote[] {
    const notes = this.#notes.get(id) ?? [];
    this.#size -= notes.length;
    this.#notes.delete(id);
    return notes;
  }
}
