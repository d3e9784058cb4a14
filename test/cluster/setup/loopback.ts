import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { TestContext } from 'vitest';

/** Runs a server on loopback until the test ends, and returns its port. */
export async function listen(server: Server, onFinished: TestContext['onTestFinished']): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}
