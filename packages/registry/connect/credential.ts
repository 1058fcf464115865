import { createHash } from 'node:crypto';
import type { ConnectionFacts } from '#contract';
import { type Connection, credentialKind } from '#kube';
import { unseal, type Vault } from '../secrets/vault.ts';
import type { CredentialDates } from './credential-dates.ts';
import { findSealedCluster } from './sealed-cluster.ts';

/** A cluster's sealed value. Server, CA, proxy and secret are replaced together. */
export interface Credential {
  connection: Connection;
  /** The fingerprint of the connection as its owner sent it. Renewals keep it. */
  origin: string;
}

export const fingerprint = (connection: Connection): string =>
  createHash('sha256').update(JSON.stringify(connection)).digest('hex');

/** Names one registration. A cluster that was removed and registered again has another uid. */
export interface ClusterRef {
  org: string;
  name: string;
  uid: string;
}

/** A cluster's current credential and the address ranges granted to its org, or why it does not open. */
export async function openCredential(
  parts: Vault,
  { org, name, uid }: ClusterRef,
): Promise<{ value: Credential; generation: number; cidrs: string[] } | { problem: string }> {
  const found = await findSealedCluster(parts.db, org, name);
  const sealed = found?.state.uid === uid ? found : undefined;
  const opened = unseal<Credential>(parts, { org, uid }, sealed);
  if ('problem' in opened) return { problem: `The credential does not open: ${opened.problem}.` };
  return { ...opened, cidrs: sealed?.cidrs ?? [] };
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
