import http from 'node:http';
import { isIPv6, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { SocksClient } from 'socks';
import type { AddressPolicy } from './address-policy.ts';
import { dial, type DialControl, type Endpoint } from './dial.ts';
import { handshake, HandshakeFailed, type TlsOptions } from './handshake.ts';
import { withoutBrackets } from './resolve-name.ts';

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080 };

export class ProxyRefused extends Error {
  override readonly name = 'ProxyRefused';
  /** The reason alone, for a reader who is not to learn where the proxy is. */
  readonly detail: string;

  constructor(proxy: URL, detail: string) {
    super(`The proxy ${proxy.host} opened no tunnel: ${detail}`);
    this.detail = detail;
  }
}

async function reachProxy(
  policy: AddressPolicy,
  proxy: URL,
  tls: TlsOptions,
  control: DialControl,
) {
  const defaultPort = DEFAULT_PORTS[proxy.protocol];
  if (!defaultPort) throw new ProxyRefused(proxy, 'its scheme is not http, https or socks5');
  const endpoint = {
    host: withoutBrackets(proxy.hostname),
    port: Number(proxy.port || defaultPort),
  };
  if (proxy.protocol !== 'https:') return dial(policy, endpoint, control);

  const secure = async (trust: TlsOptions) =>
    handshake(await dial(policy, endpoint, control), endpoint.host, trust, control.signal);
  // kubectl trusts the cluster's CA for the proxy too; a public proxy needs the system's roots.
  return secure({ ca: tls.ca, insecure: tls.insecure }).catch((error: unknown) => {
    if (tls.ca && error instanceof HandshakeFailed) return secure({});
    throw error;
  });
}

function httpConnect(socket: Socket, proxy: URL, { host, port }: Endpoint): Promise<void> {
  const authority = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const headers: http.OutgoingHttpHeaders = { host: authority, connection: 'keep-alive' };
  if (proxy.username || proxy.password) {
    const login = Buffer.from(unescape(`${proxy.username}:${proxy.password}`));
    headers['proxy-authorization'] = `Basic ${login.toString('base64')}`;
  }
  return new Promise((resolve, reject) => {
    http
      .request({ method: 'CONNECT', path: authority, headers, createConnection: () => socket })
      .on('connect', ({ statusCode }) => {
        if (statusCode === 200) resolve();
        else reject(new ProxyRefused(proxy, `it answered ${statusCode}`));
      })
      .on('error', (error) => reject(new ProxyRefused(proxy, error.message)))
      .end();
  });
}

async function socksConnect(socket: Socket, proxy: URL, destination: Endpoint): Promise<void> {
  try {
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      destination,
      proxy: {
        type: 5,
        host: proxy.hostname,
        port: socket.remotePort ?? 0,
        userId: unescape(proxy.username),
        password: unescape(proxy.password),
      },
    });
  } catch (error) {
    // The library's error holds the password, so it is not kept as the cause.
    throw new ProxyRefused(proxy, error instanceof Error ? error.message : 'no reason given');
  }
}

/**
 * Opens a stream to `target` through a proxy. The policy checks only the proxy's address, since the
 * proxy resolves the target.
 */
export async function tunnel(
  policy: AddressPolicy,
  proxy: URL,
  target: Endpoint,
  tls: TlsOptions,
  control: DialControl,
): Promise<Socket> {
  const { signal } = control;
  const socket = await reachProxy(policy, proxy, tls, control);
  const abort = () => socket.destroy();
  signal.addEventListener('abort', abort);
  try {
    const connect = proxy.protocol === 'socks5:' ? socksConnect : httpConnect;
    await connect(socket, proxy, target);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    signal.removeEventListener('abort', abort);
  }
}
