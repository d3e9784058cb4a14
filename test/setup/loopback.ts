import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import type { OnFinished } from './on-finished.js';

/** Runs a server on loopback until its owner ends, and returns its port. */
export async function listen(server: Server, onFinished: OnFinished): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** Passes a request on to a plain HTTP address, as a gateway does, and streams the answer back. */
export function forward(incoming: IncomingMessage, response: ServerResponse, url: string): void {
  const outgoing = request(url, { method: incoming.method, headers: incoming.headers, agent: false }, (answer) => {
    response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
    answer.on('error', () => response.destroy()).pipe(response);
  });
  response.on('close', () => outgoing.destroy());
  incoming.pipe(outgoing.on('error', () => response.destroy()));
}

/** A proxy of the kind that `proxy-url` and `HTTPS_PROXY` name. */
export interface TunnelProxy {
  /** Its host and port. */
  readonly address: string;
  /** The target of each tunnel so far, followed by the credentials if any were sent. */
  readonly asked: string[];
}

/** Starts a proxy that leads every tunnel to one port on loopback, whatever target it is asked for. */
export async function tunnelProxy(
  port: number,
  onFinished: OnFinished,
  server: Server = createServer(),
): Promise<TunnelProxy> {
  const asked: string[] = [];
  server.on('connect', ({ url, headers }, socket) => {
    asked.push([url, headers['proxy-authorization']].filter(Boolean).join(' '));
    const upstream = connect(port, '127.0.0.1').on('error', () => socket.destroy());
    socket.on('error', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(upstream).pipe(socket);
  });
  return { asked, address: `127.0.0.1:${await listen(server, onFinished)}` };
}
