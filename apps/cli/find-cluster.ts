import type { RollcallClient } from '#client';
import { type Cluster, RollcallError } from '#contract';

/** Undefined if no cluster has the name. */
export async function findCluster(
  client: RollcallClient,
  name: string,
): Promise<Cluster | undefined> {
  try {
    return await client.call('getCluster', { name });
  } catch (error) {
    if (error instanceof RollcallError && error.code === 'not_found') return undefined;
    throw error;
  }
}
