import { TLSSocket } from 'node:tls';
import { type CertificateExpiry, earliestExpiry } from './certificate-expiry.ts';
import type { ClusterLink } from './cluster-link.ts';
import type { Outcome } from './outcome.ts';

export interface ServerInfo {
  version: string;
  /** The first to expire of the certificates that the connection relies on. */
  certificate?: CertificateExpiry;
  /** The server's clock in milliseconds, from its Date header. */
  time?: number;
}

function timeIn(headers: Buffer[]): number | undefined {
  const at = headers.findIndex((name, index) => index % 2 === 0 && /^date$/i.test(String(name)));
  return at < 0 ? undefined : Date.parse(String(headers[at + 1])) || undefined;
}

/** Asks for /version, and notes what the answer and its connection show of the server. */
export async function readServerInfo(
  link: ClusterLink,
  timeoutMs: number,
): Promise<Outcome<ServerInfo>> {
  const seen: Omit<ServerInfo, 'version'> = {};
  const outcome = await link.version(timeoutMs, (headers, socket) => {
    const { connection } = link;
    // A provider replaces its client certificates itself.
    const lasting = connection.provider ? { ...connection, certData: undefined } : connection;
    seen.time = timeIn(headers);
    if (socket instanceof TLSSocket) seen.certificate = earliestExpiry(socket, lasting);
  });
  return outcome.reason === 'Healthy' ? { ...outcome, ...seen } : outcome;
}
