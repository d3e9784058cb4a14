/** A two-way map between object keys and the terms that each is filed under. */
export class TermIndex {
  // Most keys have one term and most terms one key, so a lone string stands for a set of one.
  readonly #keys = new Map<string, string | Set<string>>();
  readonly #terms = new Map<string, string | readonly string[]>();

  /** The keys filed under a term. */
  keys(term: string): string[] {
    const keys = this.#keys.get(term) ?? [];
    return typeof keys === 'string' ? [keys] : [...keys];
  }

  has(term: string): boolean {
    return this.#keys.has(term);
  }

  /** Files a key under exactly these terms, and returns those that it had before. */
  set(key: string, terms: readonly string[]): readonly string[] {
    const filed = this.#terms.get(key) ?? [];
    const before = typeof filed === 'string' ? [filed] : filed;
    if (before.length === terms.length && before.every((term, i) => term === terms[i])) return before;
    for (const term of before) {
      const keys = this.#keys.get(term);
      if (typeof keys === 'object' && keys.delete(key) && keys.size > 0) continue;
      if (keys === key || (typeof keys === 'object' && keys.size === 0)) this.#keys.delete(term);
    }
    for (const term of terms) {
      const keys = this.#keys.get(term);
      if (typeof keys === 'object') keys.add(key);
      else this.#keys.set(term, keys === undefined || keys === key ? key : new Set([keys, key]));
    }
    if (terms.length === 0) this.#terms.delete(key);
    else this.#terms.set(key, terms.length === 1 ? terms[0]! : terms);
    return before;
  }
}
