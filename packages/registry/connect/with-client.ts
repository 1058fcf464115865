import { ClusterClient, type Connection, type ClientOptions, type Outcome } from '#kube';
import type { AddressPolicy } from '#outbound';
import { policyFor, policyWith } from '../access/orgs.ts';
import type { Store } from '../store/parts.ts';
import type { Connector } from './connector.ts';
import { type ClusterRef, openCredential } from './credential.ts';

type DialOptions = Omit<ClientOptions, 'credentialResolver' | 'agents'>;

/** A client with a connection of its own, which it keeps until it is closed. */
export const createClient = (
  { credentialResolver, agents }: Pick<Connector, 'credentialResolver' | 'agents'>,
  connection: Connection,
  policy: AddressPolicy,
  options: DialOptions = {},
): ClusterClient =>
  new ClusterClient(connection, policy, { ...options, credentialResolver, agents });

async function runAndClose<T>(
  client: ClusterClient,
  work: (client: ClusterClient) => Promise<T>,
): Promise<T> {
  try {
    return await work(client);
  } finally {
    client.close();
  }
}

/**
 * Runs work against a registered cluster, on a connection of its own that delays no probe.
 * A credential that does not open gives the outcome CredentialUnavailable.
 */
export async function withClient<Result extends object>(
  parts: Connector,
  cluster: ClusterRef,
  work: (client: ClusterClient) => Promise<Outcome<Result>>,
  options?: DialOptions,
): Promise<Outcome<Result>> {
  const opened = await openCredential(parts, cluster);
  if ('problem' in opened) return { reason: 'CredentialUnavailable', message: opened.problem };
  const policy = policyWith(parts, cluster.org, opened.cidrs);
  return runAndClose(createClient(parts, opened.value.connection, policy, options), work);
}

/** The same for a connection that the caller holds, such as one that is not stored yet. */
export async function withClientFor<T>(
  parts: Pick<Store, 'db'> & Pick<Connector, 'credentialResolver' | 'agents' | 'policy'>,
  org: string,
  connection: Connection,
  work: (client: ClusterClient) => Promise<T>,
): Promise<T> {
  return runAndClose(createClient(parts, connection, await policyFor(parts, org)), work);
}
