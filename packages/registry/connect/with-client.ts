import { ClusterLink, type Connection, type LinkOptions } from '#kube';
import { policyFor } from '../access/orgs.ts';
import type { Registry } from '../open.ts';

/** Runs work on a connection of its own, which delays no probe. */
export async function withLink<T>(
  registry: Registry,
  org: string,
  connection: Connection,
  work: (link: ClusterLink) => Promise<T>,
  admitDial?: LinkOptions['admitDial'],
): Promise<T> {
  const policy = await policyFor(registry, org);
  const link = new ClusterLink(connection, policy, { signer: registry.signer, admitDial });
  try {
    return await work(link);
  } finally {
    link.close();
  }
}
