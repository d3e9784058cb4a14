import { request as httpRequest, type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import type { KubeConfig } from '@kubernetes/client-node';
import { isFields } from '../api/json.js';
import { sleep } from '../api/time.js';
import type { Logger } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { Credentials, type Identity } from './credentials.js';
import { ApiError, ConnectionError, type Status } from './errors.js';

/** One call to the API server. */
export interface Request {
  readonly method: string;
  readonly path: string;
  /** Completes "Cannot ..." in an error, such as `get ConfigMap default/a`. */
  readonly action: string;
  readonly body?: string | undefined;
  readonly contentType?: string | undefined;
  readonly accept?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly timeout?: number | undefined;
  /** Runs before each try, and throws to stop it. */
  readonly guard?: (() => void) | undefined;
  /** Removes secret values from the server's words. */
  readonly redact?: ((text: string) => string) | undefined;
  /** Receives a successful response line by line, in place of a parsed body. */
  readonly stream?: { opened(): void; line(value: unknown): void };
}

/** How a transport reports, and how long it waits. */
export interface TransportOptions {
  readonly log: Logger;
  readonly metrics?: Metrics | undefined;
  readonly userAgent?: string | undefined;
  readonly requestTimeout?: number | undefined;
}

const tries = 5;
const rememberedWarnings = 1000;

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may be part of a Secret.
    throw new Error('the response is not JSON');
  }
}

function refusal(request: Request, response: IncomingMessage, text: string): ApiError {
  let status: Status = { message: text.trim().slice(0, 200) || response.statusMessage };
  try {
    const body = parse(text);
    if (isFields(body)) status = body;
  } catch {
    // A proxy in front of the server answers in its own format.
  }
  const redact = (words?: string): string | undefined => words && (request.redact?.(words) ?? words);
  const details = {
    causes: status.details?.causes?.map((cause) => ({ ...cause, message: redact(cause.message) })),
    retryAfterSeconds: Number(response.headers['retry-after']) || status.details?.retryAfterSeconds,
  };
  return new ApiError(request.action, {
    code: response.statusCode,
    reason: status.reason,
    message: redact(status.message),
    details,
  });
}

/** Sends JSON over keep-alive connections, with deadlines, credential refresh and `Retry-After`. */
export class Transport {
  readonly #options: TransportOptions;
  readonly #credentials: Credentials;
  readonly #server: URL;
  readonly #hostname: string | null | undefined;
  readonly #prefix: string;
  readonly #warnings = new Set<string>();
  readonly #open = new Set<ClientRequest>();
  readonly #closing = new AbortController();

  constructor(config: KubeConfig, options: TransportOptions) {
    this.#options = options;
    this.#credentials = new Credentials(config);
    this.#server = new URL(config.getCurrentCluster()!.server);
    this.#hostname = urlToHttpOptions(this.#server).hostname;
    this.#prefix = this.#server.pathname.replace(/\/+$/, '');
  }

  /** Resolves to the parsed body. Only requests that the server is known not to have carried out are sent again. */
  async send(request: Request): Promise<unknown> {
    for (let attempt = 1; ; attempt++) {
      const identity = await this.#credentials.current();
      request.signal?.throwIfAborted();
      request.guard?.();
      if (this.#closing.signal.aborted) throw new ConnectionError(`Cannot ${request.action}: the client is closed`);
      try {
        return await this.#exchange(request, identity);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (error.code === 401) this.#credentials.reject(identity);
        if (error.code === 401 && attempt === 1) continue;
        const throttled = error.code === 429 || (request.method === 'GET' && error.retryAfter > 0);
        if (!throttled || attempt === tries || request.stream) throw error;
        await sleep(
          error.retryAfter || 1000,
          AbortSignal.any([this.#closing.signal, ...(request.signal ? [request.signal] : [])]),
        );
      }
    }
  }

  /** Ends every request and connection. */
  close(): void {
    this.#closing.abort();
    for (const outgoing of this.#open) outgoing.destroy(new Error('the client is closed'));
    this.#credentials.close();
  }

  #exchange(request: Request, identity: Identity): Promise<unknown> {
    const { method, body, signal, stream } = request;
    const timeout = request.timeout ?? this.#options.requestTimeout ?? 30_000;
    const started = performance.now();
    const headers: OutgoingHttpHeaders = {
      ...identity.headers,
      accept: request.accept ?? 'application/json',
      'user-agent': this.#options.userAgent ?? 'crdsmith',
    };
    if (body !== undefined) {
      headers['content-type'] = request.contentType ?? 'application/json';
      headers['content-length'] = Buffer.byteLength(body);
    }
    return new Promise((resolve, reject) => {
      let answered = false;
      const outgoing = (this.#server.protocol === 'http:' ? httpRequest : httpsRequest)({
        hostname: this.#hostname,
        port: this.#server.port,
        path: this.#prefix + request.path,
        agent: identity.agent,
        auth: identity.auth,
        method,
        headers,
      });
      const finish = (): boolean => {
        clearTimeout(deadline);
        signal?.removeEventListener('abort', abort);
        return this.#open.delete(outgoing);
      };
      const fail = (error: Error): void => {
        if (!finish()) return;
        outgoing.destroy();
        if (signal?.aborted) return reject(signal.reason as Error);
        if (!answered)
          this.#options.metrics?.requested(this.#server.host, method, undefined, performance.now() - started);
        const reason = error.message || (error as NodeJS.ErrnoException).code;
        reject(error instanceof ApiError ? error : new ConnectionError(`Cannot ${request.action}: ${reason}`));
      };
      const abort = (): void => fail(new Error('aborted'));
      const deadline = setTimeout(() => {
        this.#credentials.dropIdle();
        fail(new Error(`no answer within ${timeout / 1000} s`));
      }, timeout);
      this.#open.add(outgoing);
      signal?.addEventListener('abort', abort);
      outgoing.on('error', fail);
      outgoing.on('response', (response) => {
        const code = response.statusCode ?? 500;
        const lines = code < 300 ? stream : undefined;
        answered = true;
        this.#options.metrics?.requested(this.#server.host, method, code, performance.now() - started);
        if (response.headers.warning)
          this.#warn(request.redact?.(response.headers.warning) ?? response.headers.warning);
        lines?.opened();
        let text = '';
        response.setEncoding('utf8');
        response.on('error', fail);
        response.on('data', (chunk: string) => {
          let from = 0;
          try {
            for (let end; lines && this.#open.has(outgoing) && (end = chunk.indexOf('\n', from)) >= 0; from = end + 1) {
              lines.line(parse(text + chunk.slice(from, end)));
              text = '';
            }
          } catch (error) {
            fail(error as Error);
          }
          text += chunk.slice(from);
        });
        response.on('end', () => {
          try {
            if (code >= 300) throw refusal(request, response, text);
            resolve(lines ? undefined : parse(text));
            finish();
          } catch (error) {
            if (!(error instanceof ApiError)) return fail(error as Error);
            finish();
            reject(error);
          }
        });
      });
      outgoing.end(body);
    });
  }

  #warn(header: string): void {
    if (this.#warnings.has(header)) return;
    if (this.#warnings.size >= rememberedWarnings) this.#warnings.clear();
    this.#warnings.add(header);
    this.#options.log.warn(`The API server warns: ${header.replaceAll('299 - ', '')}`);
  }
}
