import { createHash } from 'node:crypto';
import type { ConnectionFacts } from '#contract';
import { type Connection, credentialKind, credentialValidity, serviceAccountOf } from '#kube';
import type { Registry } from '../registry.ts';
import { type Opened, openSecret } from '../secrets/vault.ts';

/** A cluster's sealed value. Server, CA, proxy and secret are replaced together. */
export interface Credential {
  connection: Connection;
  /** The fingerprint of the connection as its owner sent it. Renewals keep it. */
  origin: string;
}

export const fingerprint = (connection: Connection): string =>
  createHash('sha256').update(JSON.stringify(connection)).digest('hex');

export async function openCredential(
  registry: Registry,
  cluster: { org: string; uid: string },
): Promise<Opened<Credential>> {
  const opened = await openSecret<Credential>(registry, cluster);
  if ('value' in opened) return opened;
  return { problem: `The credential does not open: ${opened.problem}.` };
}

export function publicFacts(
  connection: Connection,
  generation: number,
  now: Date,
): ConnectionFacts {
  return {
    endpoint: connection.server,
    caData: connection.caData,
    credential: {
      kind: credentialKind(connection),
      generation,
      rotated: now.toISOString(),
      expires: credentialValidity(connection).expires?.toISOString() ?? null,
    },
  };
}

/** Half the life of a service account token, or null for a credential that cannot be renewed. */
export function renewalTime(connection: Connection): Date | null {
  const { issued, expires } = credentialValidity(connection);
  const renewable = credentialKind(connection) === 'token' && serviceAccountOf(connection);
  return renewable && issued && expires ? new Date((+issued + +expires) / 2) : null;
}
