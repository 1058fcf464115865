import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { isIPv6 } from 'node:net';
import { answerOn, type AppParts, serverOptions } from '#apps/api';
import { servingCertificate } from '#registry/gateway';
import { repeat } from '#runtime';
import { systemMessage } from '#terminal';

const DRAIN_MS = 10_000;
const USUAL_TLS_PORT = 7443;
const CERTIFICATE_RELOAD_MS = 10 * 60_000;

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

/** Takes no more requests, and gives those in flight time to end. */
async function drain(server: Server): Promise<void> {
  const idle = setInterval(() => server.closeIdleConnections(), 50);
  const late = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(late);
}

/** Opens the HTTP port and, in the api role, the TLS port. */
export async function openPorts(
  parts: AppParts,
): Promise<{ url: string; close: () => Promise<unknown> }> {
  const { registry } = parts;
  const { host, port, tlsPort, publicUrl, roles } = registry.settings;
  const plain = createServer(serverOptions);
  const secure = roles.includes('api') ? createTlsServer(serverOptions) : undefined;
  const servers = secure ? [plain, secure] : [plain];
  async function loadCertificate(): Promise<void> {
    if (!secure) return;
    const { caData, ...pair } = await servingCertificate(registry);
    secure.setSecureContext(pair);
    registry.entrance.caData = caData;
  }
  await loadCertificate();
  answerOn(servers, parts);

  const ports = [await listen(plain, host, port, 'ROLLCALL_PORT')];
  if (secure) {
    const listenOn = (wanted: number) => listen(secure, host, wanted, 'ROLLCALL_TLS_PORT');
    ports.push(
      await (tlsPort === undefined
        ? listenOn(USUAL_TLS_PORT).catch(() => listenOn(0))
        : listenOn(tlsPort)),
    );
  }
  const { policy, entrance, log } = registry;
  policy.ownServices = [...policy.ownServices, ...ports.map((own) => ({ host, port: own }))];
  entrance.url = publicUrl ?? `https://${urlHost(host)}:${ports[1] ?? (tlsPort || USUAL_TLS_PORT)}`;

  const reload = repeat('load the certificate', CERTIFICATE_RELOAD_MS, log, loadCertificate, {
    immediately: false,
  });
  return {
    url: `http://${urlHost(host)}:${ports[0]}`,
    close: () => Promise.all([reload.stop(), ...servers.map(drain)]),
  };
}
