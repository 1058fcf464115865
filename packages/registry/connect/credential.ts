import { createHash } from 'node:crypto';
import type { ConnectionFacts } from '#contract';
import { type Connection, credentialKind } from '#kube';
import type { Registry } from '../open.ts';
import { type Opened, openSecret } from '../secrets/vault.ts';
import type { CredentialDates } from './credential-dates.ts';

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
  { expires }: CredentialDates,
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
      expires: expires?.toISOString() ?? null,
    },
  };
}
