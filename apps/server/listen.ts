import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { createServer as createTlsServer, type Server as TlsServer } from 'node:https';
import { isIPv6, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { answerOn, type AppParts, serverOptions } from '#apps/api';
import type { Listening } from '#registry';
import type { Settings } from '#runtime';
import { systemMessage } from '#terminal';

const DRAIN_MS = 10_000;
const USUAL_TLS_PORT = 7443;

/** Resolves to the port, which the system picks when asked for 0. */
async function listen(
  server: Server,
  host: string,
  port: number,
  setting: string,
): Promise<number> {
  try {
    // Given no host, Node listens on :: too, but falls back to IPv4 on a machine without IPv6.
    await once(server.listen(port, host === '::' ? undefined : host), 'listening');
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
function urlHost(host: string): string {
  if (host === '0.0.0.0' || host === '::') return '127.0.0.1';
  return isIPv6(host) ? `[${host}]` : host;
}

/** The host as another machine writes it. For a wildcard, that is the first interface's address. */
function peerHost(host: string): string {
  if (host !== '0.0.0.0' && host !== '::') return urlHost(host);
  const external = Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal, address }) => !internal && !/^(169\.254\.|fe80:)/.test(address));
  const chosen =
    external.find(({ family }) => family === 'IPv4') ?? (host === '::' ? external[0] : undefined);
  return urlHost(chosen?.address ?? host);
}

/** Takes no more requests, and gives those in flight time to end. */
async function drain(server: Server): Promise<void> {
  const idle = setInterval(() => server.closeIdleConnections(), 50);
  const late = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(late);
}

export interface Ports extends Listening {
  /** Of the HTTP port. */
  url: string;
  /** Where Rollcall's other processes reach this one. */
  peerUrl: string;
  /** The TLS server, in the api role. */
  secure: TlsServer | undefined;
  /** Starts to answer. Until then every connection is closed at once. */
  answer: (parts: AppParts) => void;
  close: () => Promise<unknown>;
}

/**
 * Binds the HTTP port and, in the api role, the TLS port. This comes before the registry is built,
 * which must know the ports so as never to dial them.
 */
export async function openPorts(settings: Settings): Promise<Ports> {
  const { host, port, tlsPort, publicUrl, roles } = settings;
  const plain = createServer(serverOptions);
  const secure = roles.includes('api') ? createTlsServer(serverOptions) : undefined;
  const servers = secure ? [plain, secure] : [plain];
  const refuse = (socket: Socket): void => void socket.destroy();
  for (const server of servers) server.on('connection', refuse);

  const ports = [await listen(plain, host, port, 'ROLLCALL_PORT')];
  if (secure) {
    const listenOn = (wanted: number) => listen(secure, host, wanted, 'ROLLCALL_TLS_PORT');
    ports.push(
      await (tlsPort === undefined
        ? listenOn(USUAL_TLS_PORT).catch(() => listenOn(0))
        : listenOn(tlsPort)),
    );
  }
  return {
    ports,
    url: `http://${urlHost(host)}:${ports[0]}`,
    publicUrl: publicUrl ?? `https://${urlHost(host)}:${ports[1] ?? (tlsPort || USUAL_TLS_PORT)}`,
    peerUrl: settings.peerUrl ?? `http://${peerHost(host)}:${ports[0]}`,
    secure,
    answer(parts) {
      answerOn(servers, parts);
      for (const server of servers) server.off('connection', refuse);
    },
    close: () => Promise.all(servers.map(drain)),
  };
}
