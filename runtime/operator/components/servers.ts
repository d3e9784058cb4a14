import type { Server } from 'node:http';
import { close, serve, type Routes } from '../endpoints.js';
import type { Component } from '../lifecycle.js';

/** The HTTP servers for probes, metrics and `explain`. */
export class Servers implements Component {
  readonly #routesByAddress: ReadonlyMap<string, Routes>;
  readonly #servers: Server[] = [];

  constructor(routesByAddress: ReadonlyMap<string, Routes>) {
    this.#routesByAddress = routesByAddress;
  }

  async start(): Promise<void> {
    for (const [address, routes] of this.#routesByAddress) this.#servers.push(await serve(address, routes));
  }

  async stop(): Promise<void> {
    await Promise.all(this.#servers.map(close));
  }
}
