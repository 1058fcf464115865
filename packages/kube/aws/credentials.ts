import { fromNodeProviderChain, fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { LRUCache } from 'lru-cache';
import { printable } from '../clean-text.ts';

type Credentials = Awaited<ReturnType<ReturnType<typeof fromNodeProviderChain>>>;

/** A role's credentials are replaced this long before they expire. */
const MARGIN_MS = 5 * 60_000;
const DEADLINE_MS = 10_000;

/** The SDK sets no limit by itself, so a silent endpoint would hold a call for ever. */
export const requestHandler = {
  connectionTimeout: 5000,
  requestTimeout: DEADLINE_MS,
  socketTimeout: DEADLINE_MS,
  throwOnRequestTimeout: true,
};

/** It reads nothing until it is first called, and then keeps and renews what it found. */
const ownIdentity = fromNodeProviderChain({ clientConfig: { requestHandler } });

const assumed = new LRUCache<string, Credentials, { roleArn: string; region: string }>({
  max: 10_000,
  ignoreFetchAbort: true,
  async fetchMethod(_key, _stale, { context: { roleArn, region }, options }) {
    const credentials = await fromTemporaryCredentials({
      masterCredentials: ownIdentity,
      params: { RoleArn: roleArn, RoleSessionName: 'rollcall' },
      clientConfig: { region, requestHandler },
    })();
    options.ttl = Math.max(1000, Number(credentials.expiration ?? 0) - MARGIN_MS - Date.now());
    return credentials;
  },
});

/** The credentials of the process's own AWS identity, or of a role that it assumes. */
export const awsCredentials = (region: string, roleArn?: string): Promise<Credentials> =>
  roleArn
    ? assumed.forceFetch(`${region} ${roleArn}`, { context: { roleArn, region } })
    : ownIdentity();

/** A failure of the SDK in one line. */
export function describeAwsError(error: unknown): string {
  if (!(error instanceof Error)) return 'no cause is known';
  // AWS answers a wrong signature with the request that it expected, session token included.
  const [message = ''] = error.message.split('\n', 1);
  const cause = error.name === 'Error' ? message : `${error.name}: ${message}`;
  return printable(cause, 300).replace(/\.$/, '');
}
