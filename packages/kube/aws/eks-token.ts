import { Hash } from '@smithy/hash-node';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Issued } from '../run-provider.ts';
import type { EksTarget } from './command.ts';
import { awsCredentials } from './credentials.ts';

/** EKS accepts a token for 15 minutes from its signing, whatever it says itself. */
const LIFE_MS = 14 * 60_000;

/** Signs what `aws eks get-token` prints: a presigned STS request, bound to one cluster's name. */
export async function signEksToken(
  { clusterName, region, roleArn }: EksTarget & { region: string },
  now = new Date(),
): Promise<Issued> {
  const credentials = await awsCredentials(region, roleArn);
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const sha256 = Hash.bind(null, 'sha256');
  const { query = {} } = await new SignatureV4({
    service: 'sts',
    region,
    credentials,
    sha256,
  }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': clusterName },
    },
    { expiresIn: 60, signingDate: now },
  );
  const parameters = Object.entries(query).map(
    ([name, value]) => `${name}=${encodeURIComponent(String(value))}`,
  );
  const url = `https://${hostname}/?${parameters.join('&')}`;
  return {
    secret: { token: `k8s-aws-v1.${Buffer.from(url).toString('base64url')}` },
    expires: Math.min(+now + LIFE_MS, Number(credentials.expiration ?? Infinity)),
  };
}
