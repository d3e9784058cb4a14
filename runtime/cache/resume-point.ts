/** How far back to resume. The server ends the watches of an edited CRD after about a second. */
const overlap = 5000;

/**
 * Where to resume a watch of a custom resource: a few seconds before it stopped.
 *
 * When a CRD is edited, its open watches go on for a moment with the old schema, and prune the new fields from what
 * they send. The server then builds a new watch cache, which refuses every position from before the edit with 410, and
 * so has us list again. A watch that resumed exactly where it stopped would be past the edit, and never learn of it.
 */
export class ResumePoint {
  /** The positions of the last seconds, one for each, after the newest one that is old enough. */
  #trail: { at: number; position: string }[] = [];

  get position(): string | undefined {
    return this.#trail[0]?.position;
  }

  /** A list has replaced all that came before. Versions that are not numbers cannot tell a repeated event from a new one. */
  listed(position: string): void {
    this.#trail = /^\d+$/.test(position) ? [{ at: -Infinity, position }] : [];
  }

  /** The watch is known to be alive now, and at this position. */
  reached(position: string): void {
    const last = this.#trail.at(-1);
    if (!last) return;
    const now = performance.now();
    if (now < last.at) last.position = position;
    else this.#trail.push({ at: now + 1000, position });
    while (this.#trail[1] && this.#trail[1].at <= now - overlap) this.#trail.shift();
  }
}
