/** A first-in, first-out set. */
export class Lane {
  readonly #keys = new Set<string>();
  // A fresh iterator would step over every deleted slot again. This one is never run to its end, so it stays live.
  #cursor = this.#keys.values();

  get size(): number {
    return this.#keys.size;
  }

  add(key: string): void {
    this.#keys.add(key);
  }

  delete(key: string): boolean {
    const had = this.#keys.delete(key);
    // An idle iterator keeps every table that the set has outgrown alive.
    if (had && this.#keys.size === 0) this.#cursor = this.#keys.values();
    return had;
  }

  /** Removes and returns the oldest key. The lane must not be empty. */
  take(): string {
    const key = this.#cursor.next().value as string;
    this.delete(key);
    return key;
  }
}
