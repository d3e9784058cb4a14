/** How many times in a row something is put right at once. */
const freeRounds = 5;
const firstDelay = 1000;
const longestDelay = 300_000;
/** A fight is over when nothing had to be put right for this long, or for twice the last delay. */
const truce = 60_000;
const remembered = 5000;

interface Fight {
  readonly rounds: number;
  readonly at: number;
  readonly reason: string;
}

function delayAfter(rounds: number): number {
  return rounds < freeRounds ? 0 : Math.min(longestDelay, firstDelay * 2 ** (rounds - freeRounds));
}

/** Slows down the repair of something that someone else keeps undoing. */
export class Fights {
  /** In order of their last rounds. */
  readonly #fights = new Map<string, Fight>();

  /** How many milliseconds the next repair has to wait, and why. There is nothing if it need not. */
  holdBack(id: string, now: number = performance.now()): { ms: number; reason: string } | undefined {
    const fight = this.#fights.get(id);
    const ms = fight ? fight.at + delayAfter(fight.rounds) - now : 0;
    return ms > 0 ? { ms, reason: fight!.reason } : undefined;
  }

  /** Counts one repair. */
  repaired(id: string, reason: string, now: number = performance.now()): void {
    const isOver = ({ at, rounds }: Fight): boolean => now - at > Math.max(truce, 2 * delayAfter(rounds));
    const last = this.#fights.get(id);
    this.#fights.delete(id);
    this.#fights.set(id, { rounds: last && !isOver(last) ? last.rounds + 1 : 1, at: now, reason });
    for (const [oldest, fight] of this.#fights) {
      if (!isOver(fight) && this.#fights.size <= remembered) break;
      this.#fights.delete(oldest);
    }
  }

  forget(id: string): void {
    this.#fights.delete(id);
  }
}
