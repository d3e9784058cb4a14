import type { AnyObject } from '../kube/object.js';
import { journalsName, unsealed, type Journal, type JournalEntry } from '../operations/journal-format.js';
import { readState } from '../state/state-format.js';

/** How the latest run of one operation stands, by its journal. It holds no key, input or result. */
export interface OperationNote {
  readonly name: string;
  readonly state: Journal['phase'] | 'aborted' | 'damaged';
  /** The steps that have finished and the waits that have begun, in order. */
  readonly steps: readonly Pick<JournalEntry, 'name' | 'state' | 'since'>[];
}

/** The operations in a state object. There are none in one that cannot be read: the reconciles' errors tell of that. */
export function operationNotes(stateObject: AnyObject | undefined): OperationNote[] {
  let records: ReadonlyMap<string, object> | undefined;
  try {
    records = readState(stateObject).records.get(journalsName);
  } catch {
    return [];
  }
  return [...(records ?? [])].map(([name, record]) => {
    const journal = unsealed(record);
    if (!journal) return { name, state: 'damaged', steps: [] };
    const steps = journal.entries.map(({ name: step, state, since }) => ({ name: step, state, since }));
    return { name, state: journal.aborted ? 'aborted' : journal.phase, steps };
  });
}
