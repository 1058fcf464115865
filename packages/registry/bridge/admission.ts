// What a source and a sync must both meet before they are stored.
import { RollcallError, nameTaken } from '#contract';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { requireCluster } from '../clusters/queries.ts';
import type { Writer } from '../store/write.ts';
import { type Bridge, readBridges } from './queries.ts';

const MOST_OF_A_KIND = 100;

export async function checkNew(
  { tx, org }: Writer,
  kind: Bridge['kind'],
  name: string,
): Promise<void> {
  const others = await readBridges(tx, { org, kind });
  if (others.some(({ state }) => state.name === name)) throw nameTaken(kind, name);
  if (others.length >= MOST_OF_A_KIND) {
    throw new RollcallError(
      'conflict',
      `An org may have ${MOST_OF_A_KIND} ${kind}s. Remove one first.`,
    );
  }
}

/** The cluster to read, if its bound admits the namespace. */
export async function requireReadable(
  { tx, org }: Writer,
  reads: { cluster: string; namespace?: string },
): Promise<ClusterState> {
  const origin = await requireCluster(tx, org, reads.cluster);
  const { namespaces } = origin;
  if (namespaces.length > 0 && !namespaces.includes(reads.namespace ?? '')) {
    throw new RollcallError(
      'forbidden',
      `${reads.cluster} is bounded to the namespaces ${namespaces.join(', ')}. Name one of them.`,
    );
  }
  return origin;
}
