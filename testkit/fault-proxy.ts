import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Agent, request as httpsRequest } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';

/** A request that the proxy has received. */
export interface ProxiedRequest {
  readonly method: string;
  /** With its query string. */
  readonly path: string;
  readonly body: string;
  readonly watch: boolean;
  /** Whether it can change an object. Events, Leases, access reviews and dry runs do not count. */
  readonly write: boolean;
  /** When it arrived, by `performance.now()`. */
  readonly at: number;
}

/** Picks the requests that a fault applies to. */
export type RequestFilter = (request: ProxiedRequest) => boolean;

/** Ends a fault. */
export type Heal = () => void;

/** One request that is kept waiting. */
export interface Hold {
  /** Resolves when a request has been caught. */
  readonly reached: Promise<ProxiedRequest>;
  release(): void;
}

interface Exchange {
  readonly request: ProxiedRequest;
  readonly response: ServerResponse;
  swallowed: boolean;
}

/** A fault acts on a request before it is forwarded, on the head of its response, or on each part of a watch. */
type Stage = 'request' | 'response' | 'event';
type Fault = (stage: Stage, exchange: Exchange) => Promise<unknown> | void;

const all: RequestFilter = () => true;
const bookkeeping =
  /^\/api\/v1\/namespaces\/[^/]+\/events|^\/apis\/(coordination|authorization)\.k8s\.io\/|[?&]dryRun=/;

/** Stands between a client and a test API server, on loopback, and misbehaves on request. */
export class FaultProxy {
  /** Every request so far. Empty it to start a new count. */
  readonly requests: ProxiedRequest[] = [];
  readonly #server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    this.#forward(incoming, response).catch(() => response.destroy());
  });
  readonly #upstream: URL;
  readonly #agent: Agent;
  readonly #faults = new Set<Fault>();
  readonly #open = new Set<Exchange>();

  /** @internal */
  constructor(server: string, ca: Buffer | undefined) {
    this.#upstream = new URL(server);
    this.#agent = new Agent({ keepAlive: true, ca });
  }

  /** The proxy's address. It speaks plain HTTP. */
  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** The requests so far that can change an object. */
  get writes(): ProxiedRequest[] {
    return this.requests.filter(({ write }) => write);
  }

  /** The watches that are open now. */
  get watches(): ProxiedRequest[] {
    return [...this.#open].map(({ request }) => request).filter(({ watch }) => watch);
  }

  /** Holds back each matching response, and each event of a matching watch, for this many milliseconds. */
  delay(ms: number, filter: RequestFilter = all): Heal {
    return this.#add((stage, { request }) => {
      if (stage === (request.watch ? 'event' : 'response') && filter(request))
        return delay(ms, undefined, { ref: false });
    });
  }

  /** Keeps the next matching request from the server, or its response from the client, until it is released. */
  hold(filter: RequestFilter, at: 'request' | 'response' = 'request'): Hold {
    let caught!: (request: ProxiedRequest) => void;
    let open!: () => void;
    const reached = new Promise<ProxiedRequest>((resolve) => (caught = resolve));
    const released = new Promise<void>((resolve) => (open = resolve));
    const heal = this.#add((stage, { request }) => {
      if (stage !== at || !filter(request)) return;
      heal();
      caught(request);
      return released;
    });
    return { reached, release: () => (heal(), open()) };
  }

  /** Answers matching requests itself, with a status such as 429 or 500. */
  refuse(code: number, filter: RequestFilter = all, retryAfterSeconds?: number): Heal {
    return this.#add((stage, { request, response }) => {
      if (stage !== 'request' || response.headersSent || !filter(request)) return;
      response.writeHead(code, {
        'content-type': 'application/json',
        ...(retryAfterSeconds && { 'retry-after': String(retryAfterSeconds) }),
      });
      response.end(JSON.stringify({ kind: 'Status', status: 'Failure', code, message: 'refused by the fault proxy' }));
    });
  }

  /** Keeps matching connections, open and new, alive while forwarding nothing. Those that it caught stay dead. */
  blackHole(filter: RequestFilter = all): Heal {
    for (const exchange of this.#open) exchange.swallowed ||= filter(exchange.request);
    return this.#add(
      (stage, exchange) => void (exchange.swallowed ||= stage === 'request' && filter(exchange.request)),
    );
  }

  /** Breaks the matching connections that are open now. */
  cut(filter: RequestFilter = all): void {
    for (const { request, response } of this.#open) if (filter(request)) response.destroy();
  }

  /** @internal */
  async listen(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  async close(): Promise<void> {
    if (!this.#server.listening) return;
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    this.#agent.destroy();
    await closed;
  }

  #add(fault: Fault): Heal {
    this.#faults.add(fault);
    return () => void this.#faults.delete(fault);
  }

  async #pass(stage: Stage, exchange: Exchange): Promise<void> {
    await Promise.all([...this.#faults].map(async (fault) => fault(stage, exchange)));
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', url: path = '/', headers } = incoming;
    const body = await buffer(incoming);
    const write = method !== 'GET' && !bookkeeping.test(path) && !(method === 'DELETE' && body.includes('"dryRun"'));
    const request = {
      method,
      path,
      body: body.toString(),
      watch: /[?&]watch=/.test(path),
      write,
      at: performance.now(),
    };
    const exchange: Exchange = { request, response, swallowed: false };
    this.requests.push(request);
    this.#open.add(exchange);
    response.on('close', () => this.#open.delete(exchange));
    await this.#pass('request', exchange);
    if (exchange.swallowed || response.headersSent || response.destroyed) return;
    const { hostname, port, host } = this.#upstream;
    const outgoing = httpsRequest({ hostname, port, path, method, headers: { ...headers, host }, agent: this.#agent });
    response.on('close', () => response.writableFinished || outgoing.destroy());
    const [answer] = (await once(outgoing.on('error', () => undefined).end(body), 'response')) as [IncomingMessage];
    // Each part waits for its own delay and for the part before it, so delays do not add up and order is kept.
    let sent = this.#pass('response', exchange).then(() => {
      if (!exchange.swallowed) response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
    });
    const send = (ready: Promise<unknown> | undefined, step: () => unknown): void => {
      sent = Promise.all([sent, ready]).then(() => void (exchange.swallowed || step()));
    };
    answer.on('data', (chunk) =>
      send(request.watch ? this.#pass('event', exchange) : undefined, () => response.write(chunk)),
    );
    answer.on('end', () => send(undefined, () => response.end()));
    answer.on('error', () => send(undefined, () => response.destroy()));
  }
}
