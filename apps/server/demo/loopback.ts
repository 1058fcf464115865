import { once } from 'node:events';
import type { Server } from 'node:net';

/** Resolves to the port. The server does not keep the process alive. */
export async function listenOnLoopback(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, '127.0.0.1').unref(), 'listening');
  const address = server.address();
  return typeof address === 'object' && address ? address.port : port;
}
