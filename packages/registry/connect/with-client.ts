import { ClusterLink, type Connection, type LinkOptions, type Outcome } from '#kube';
import type { AddressPolicy } from '#outbound';
import { policyFor, policyWith } from '../access/orgs.ts';
import type { Store } from '../store/parts.ts';
import type { Connector } from './connector.ts';
import { type ClusterRef, openCredential } from './credential.ts';

type DialOptions = Omit<LinkOptions, 'signer'>;

/** A client with a connection of its own, which it keeps until it is closed. */
export const createClient = (
  { signer }: Pick<Connector, 'signer'>,
  connection: Connection,
  policy: AddressPolicy,
  options: DialOptions = {},
): ClusterLink => new ClusterLink(connection, policy, { ...options, signer });

async function runAndClose<T>(
  link: ClusterLink,
  work: (link: ClusterLink) => Promise<T>,
): Promise<T> {
  try {
    return await work(link);
  } finally {
    link.close();
  }
}

/**
 * Runs work against a registered cluster, on a connection of its own that delays no probe.
 * A credential that does not open gives the outcome CredentialUnavailable.
 */
export async function withClient<Result extends object>(
  registry: Connector,
  cluster: ClusterRef,
  work: (link: ClusterLink) => Promise<Outcome<Result>>,
  options?: DialOptions,
): Promise<Outcome<Result>> {
  const opened = await openCredential(registry, cluster);
  if ('problem' in opened) return { reason: 'CredentialUnavailable', message: opened.problem };
  const policy = policyWith(registry, cluster.org, opened.cidrs);
  return runAndClose(createClient(registry, opened.value.connection, policy, options), work);
}

/** The same for a connection that the caller holds, such as one that is not stored yet. */
export async function withClientFor<T>(
  registry: Pick<Store, 'db'> & Pick<Connector, 'signer' | 'policy'>,
  org: string,
  connection: Connection,
  work: (link: ClusterLink) => Promise<T>,
): Promise<T> {
  return runAndClose(createClient(registry, connection, await policyFor(registry, org)), work);
}
