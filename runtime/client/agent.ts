import { request as httpRequest, type Agent } from 'node:http';
import { type Agent as HttpsAgent, request as httpsRequest, type RequestOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import { connect, createSecureContext, type ConnectionOptions } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import type { Cluster } from '@kubernetes/client-node';
import { systemAuthorities } from './system-authorities.js';

type Connected = (error: Error | null, socket?: Duplex) => void;

const tunnelTimeout = 30_000;

/** The certificates are parsed once, and not for each connection. As in Go, an authority need not be a root. */
function tlsOptions({ cert, key, rejectUnauthorized }: RequestOptions, ca: RequestOptions['ca']): ConnectionOptions {
  const secureContext = createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  return rejectUnauthorized === false ? { secureContext, rejectUnauthorized } : { secureContext };
}

/** Asks an HTTP proxy for a connection to the server. */
function tunnel(proxy: URL, server: URL, tls: ConnectionOptions, done: Connected): void {
  const { hostname, port, auth } = urlToHttpOptions(proxy);
  const target = `${server.hostname}:${server.port || (server.protocol === 'https:' ? 443 : 80)}`;
  const credentials = auth ? ['proxy-authorization', `Basic ${Buffer.from(auth).toString('base64')}`] : [];
  // In a map of headers Node would take `host` for the name to check the proxy's certificate against.
  const headers = ['host', target, ...credentials];
  const send = proxy.protocol === 'https:' ? httpsRequest : httpRequest;
  const fail = (reason: string): void => done(new Error(`the proxy ${proxy.host} ${reason}`));
  const options = { hostname, port, method: 'CONNECT', path: target, headers, agent: false, timeout: tunnelTimeout };
  const request = send({ ...(tls as RequestOptions), ...options })
    // A proxy that never answers must not keep a stopped operator's process alive.
    .on('socket', (socket) => socket.unref())
    .on('timeout', () => request.destroy(new Error('no answer')))
    .on('error', (error) => fail(`cannot be reached: ${error.message}`))
    .on('connect', ({ statusCode }, socket) => {
      if (statusCode === 200) return done(null, socket.setTimeout(0).ref());
      socket.destroy();
      fail(`answered ${statusCode}`);
    });
  request.end();
}

/**
 * A keep-alive agent that connects as kubectl does. `options` is what KubeConfig has filled in, its own agent included.
 * That one cannot be told whom to trust as an HTTP proxy, nor name an IPv6 address to it, so such tunnels are ours.
 */
export function createAgent({ server: address, proxyUrl }: Cluster, options: RequestOptions): Agent {
  const server = new URL(address);
  const secure = server.protocol === 'https:';
  const agent = options.agent as HttpsAgent;
  if (secure) {
    const verifies = options.rejectUnauthorized !== false;
    Object.assign(agent.options, tlsOptions(options, options.ca ?? (verifies ? systemAuthorities() : undefined)));
  }
  if (proxyUrl?.startsWith('http')) {
    const proxy = new URL(proxyUrl);
    const toProxy =
      proxy.protocol === 'https:' ? tlsOptions(options, [options.ca ?? [], systemAuthorities()].flat()) : {};
    const createConnection = (toServer: ConnectionOptions, done: Connected): void =>
      tunnel(proxy, server, toProxy, (error, socket) =>
        done(error, socket && secure ? connect({ ...toServer, socket }) : socket),
      );
    Object.assign(agent, { createConnection });
  }
  // Node names each request's pool by its options, certificates included. This agent has one server, and so one pool.
  return Object.assign(agent, { keepAlive: true, getName: () => 'server' });
}
