const slots = 8;
const patience = 2000;

/**
 * Lets a few lists and watches get under way at a time. A thousand TLS handshakes at once keep both this process and
 * the server busy for so long that the Lease is not renewed in time.
 */
export class Pacer {
  readonly #waiting: (() => void)[] = [];
  #free = slots;

  /** Runs a request in its turn. The turn ends with the request, with `underWay`, or when the request takes long. */
  async run<T>(signal: AbortSignal, request: (underWay: () => void) => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let ended = false;
    const endTurn = (): void => {
      if (ended) return;
      ended = true;
      clearTimeout(timer);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    };
    const timer = setTimeout(endTurn, patience);
    try {
      signal.throwIfAborted();
      return await request(endTurn);
    } finally {
      endTurn();
    }
  }
}
