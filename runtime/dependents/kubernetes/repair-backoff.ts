import type { DependentRun } from '../dependent-run.js';
import type { Fights } from './fights.js';
import type { WriteResult } from './write-request.js';

/** The result of a repair, and who made it necessary, if it was. */
export interface Repair {
  readonly result: WriteResult;
  readonly blame?: string;
}

/** Makes a repair, unless the one with this id has been needed so often that it has to wait. */
export async function repairWithBackoff(
  run: DependentRun,
  fights: Fights,
  id: string,
  repair: () => Promise<Repair>,
): Promise<WriteResult> {
  const delay = fights.holdBack(id);
  if (delay) {
    run.wakeWithin(delay.ms);
    return { state: 'waiting', reason: delay.reason };
  }
  const { result, blame } = await repair();
  if (blame && result.state === 'inLine')
    run.effects.remember(() => fights.repaired(id, `${blame}, so it is put right less and less often`));
  return result;
}
