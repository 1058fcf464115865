import { once } from 'node:events';
import type { Server } from 'node:http';
import { isIPv6 } from 'node:net';
import { systemMessage } from '../read-text.ts';

const DRAIN_MS = 10_000;

/** Resolves to the port, which the system picks when asked for 0. */
export async function listen(
  server: Server,
  host: string,
  port: number,
  setting: string,
): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    throw new Error(
      `Cannot listen on ${host} port ${port}: ${systemMessage(cause)}. Change ROLLCALL_HOST or ${setting}.`,
      { cause },
    );
  }
  const address = server.address();
  return typeof address === 'object' && address ? address.port : port;
}

/** The host as a client on this machine writes it in a URL. */
export function urlHost(host: string): string {
  if (host === '0.0.0.0' || host === '::') return '127.0.0.1';
  return isIPv6(host) ? `[${host}]` : host;
}

/** Takes no more requests, and gives those in flight time to end. */
export async function drain(server: Server): Promise<void> {
  const idle = setInterval(() => server.closeIdleConnections(), 50);
  const late = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(late);
}
