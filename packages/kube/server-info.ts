import { TLSSocket } from 'node:tls';
import { type CertificateExpiry, earliestExpiry } from './certificate-expiry.ts';
import { headerIn } from './http-session.ts';
import type { ClusterClient } from './cluster-client.ts';
import type { Outcome } from './outcome.ts';

export interface ServerInfo {
  version: string;
  /** The first to expire of the certificates that the connection relies on. */
  certificate?: CertificateExpiry;
  /** The server's clock in milliseconds, from its Date header. */
  time?: number;
}

/** Asks for /version, and notes what the answer and its connection show of the server. */
export async function readServerInfo(
  client: ClusterClient,
  timeoutMs: number,
): Promise<Outcome<ServerInfo>> {
  const seen: Omit<ServerInfo, 'version'> = {};
  const outcome = await client.version(timeoutMs, (headers, socket) => {
    const { connection } = client;
    // A provider replaces its client certificates itself.
    const lasting = connection.provider ? { ...connection, certData: undefined } : connection;
    seen.time = Date.parse(headerIn(headers, 'date') ?? '') || undefined;
    if (socket instanceof TLSSocket) seen.certificate = earliestExpiry(socket, lasting);
  });
  return outcome.reason === 'Healthy' ? { ...outcome, ...seen } : outcome;
}
