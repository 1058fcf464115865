import { TLSSocket } from 'node:tls';
import { certificateFromAgent } from './agent-reports.ts';
import {
  CERTIFICATE_HEADER,
  type CertificateExpiry,
  earliestExpiry,
} from './certificate-expiry.ts';
import { type ClusterRequest, headerIn } from './http-session.ts';
import { type Requester, VERSION, versionIn } from './cluster-client.ts';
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
  client: Requester,
  timeoutMs: number,
): Promise<Outcome<ServerInfo>> {
  const seen: Omit<ServerInfo, 'version'> = {};
  const inspect: ClusterRequest['inspect'] = (headers, socket) => {
    const { connection } = client;
    // A provider replaces its client certificates itself.
    const lasting = connection.provider ? { ...connection, certData: undefined } : connection;
    seen.time = Date.parse(headerIn(headers, 'date') ?? '') || undefined;
    if (connection.agent)
      seen.certificate = certificateFromAgent(headerIn(headers, CERTIFICATE_HEADER));
    else if (socket instanceof TLSSocket) seen.certificate = earliestExpiry(socket, lasting);
  };
  const asked = await client.request({ ...VERSION, inspect }, timeoutMs);
  const outcome = asked.reason === 'Healthy' ? versionIn(asked.reply, client.connection) : asked;
  return outcome.reason === 'Healthy' ? { ...outcome, ...seen } : outcome;
}
