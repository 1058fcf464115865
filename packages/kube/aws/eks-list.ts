import {
  type Cluster,
  DescribeClusterCommand,
  EKSClient,
  paginateListClusters,
  ResourceNotFoundException,
} from '@aws-sdk/client-eks';
import pMap from 'p-map';
import { awsCredentials, describeAwsError, requestHandler } from './credentials.ts';

const DESCRIBED_AT_ONCE = 4;
const MAX_CLUSTERS = 100_000;
/** A throttled call is tried this often, after random pauses that grow from 0.5 s to 20 s. */
const ATTEMPTS = 8;

/** A cluster that a region lists, with its description or why there is none. */
export interface ListedEksCluster {
  name: string;
  description?: Cluster;
  problem?: string;
}

/**
 * Lists and describes the EKS clusters of one region.
 * @throws if any page of the list is missing
 */
export async function listEksClusters(
  region: string,
  roleArn: string | undefined,
  abortSignal: AbortSignal,
): Promise<ListedEksCluster[]> {
  const client = new EKSClient({
    region,
    credentials: () => awsCredentials(region, roleArn),
    maxAttempts: ATTEMPTS,
    requestHandler,
  });
  async function describe(name: string): Promise<ListedEksCluster[]> {
    try {
      const { cluster } = await client.send(new DescribeClusterCommand({ name }), { abortSignal });
      return [{ name, description: cluster }];
    } catch (error) {
      if (error instanceof ResourceNotFoundException) return [];
      return [{ name, problem: describeAwsError(error) }];
    }
  }
  try {
    const names = new Set<string>();
    let pages = 0;
    for await (const { clusters } of paginateListClusters({ client }, {}, { abortSignal })) {
      // The SDK reads any empty 200, such as a proxy's, as a page.
      if (!clusters) throw new Error('The answer holds no list of clusters');
      for (const name of clusters) names.add(name);
      if (Math.max(names.size, ++pages) > MAX_CLUSTERS)
        throw new Error(`There are over ${MAX_CLUSTERS} clusters`);
    }
    const options = { concurrency: DESCRIBED_AT_ONCE, signal: abortSignal };
    return (await pMap(names, describe, options)).flat();
  } catch (cause) {
    throw new Error(describeAwsError(cause), { cause });
  } finally {
    client.destroy();
  }
}
