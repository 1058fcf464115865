// The SDK takes a while to load, so only a process that talks to AWS loads it.
import { codeOf } from '../outcome.ts';
import type { Issued } from '../run-provider.ts';
import type { EksTarget } from './command.ts';
import type { ListedEksCluster } from './eks-list.ts';

export { type EksTarget, eksTargetOf, programOf } from './command.ts';
export type { ListedEksCluster };

export const listEksClusters = async (
  region: string,
  roleArn: string | undefined,
  signal: AbortSignal,
): Promise<ListedEksCluster[]> =>
  (await import('./eks-list.ts')).listEksClusters(region, roleArn, signal);

/** The region whose STS vouches for a token. Any region's does, so the cluster's own is only nearest. */
const regionOf = (server: string): string =>
  /\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:eks\.amazonaws\.com(?:\.cn)?|api\.aws)$/.exec(
    new URL(server).hostname,
  )?.[1] ??
  (process.env.AWS_REGION || 'us-east-1');

export async function issueEksToken(
  provider: string,
  target: EksTarget,
  server: string,
): Promise<Issued> {
  const { signEksToken } = await import('./eks-token.ts');
  const { describeAwsError } = await import('./credentials.ts');
  try {
    return await signEksToken({ ...target, region: target.region ?? regionOf(server) });
  } catch (error) {
    const message = `The credential provider ${provider} got no AWS credentials: ${describeAwsError(error)}.`;
    throw Object.assign(new Error(message), { code: codeOf(error) });
  }
}
