import { randomBytes } from 'node:crypto';
import { RollcallError } from '#contract';
import { AddressNotAllowed, allowedAddresses, endpointOf } from '#outbound';
import type { WithPolicy } from '../../access/operator-policy.ts';
import { policyFor } from '../../access/orgs.ts';
import type { Store } from '../../store/parts.ts';

const DNS_TIMEOUT_MS = 3000;

/** A subscription's sealed value. */
export interface Destination {
  url: string;
  /** The replicas of an Alertmanager after the first. */
  moreUrls?: string[];
  headers: Record<string, string>;
  routingKey?: string;
  /** A webhook's signing secret, and the one that it replaced. */
  secret?: string;
  former?: { secret: string; until: number };
}

export const urlsOf = ({ url, moreUrls = [] }: Destination): string[] => [url, ...moreUrls];

export const newWebhookSecret = (): string => `whsec_${randomBytes(32).toString('base64')}`;

/** Refuses early what would be refused at each delivery. A name that does not resolve yet passes. */
export async function checkAddresses(
  parts: Pick<Store, 'db'> & WithPolicy,
  org: string,
  destination: Destination,
): Promise<void> {
  const policy = await policyFor(parts, org);
  const check = async (url: string): Promise<void> => {
    try {
      await allowedAddresses(policy, endpointOf(new URL(url)), AbortSignal.timeout(DNS_TIMEOUT_MS));
    } catch (error) {
      if (error instanceof AddressNotAllowed)
        throw new RollcallError('address_not_allowed', error.message);
    }
  };
  await Promise.all(urlsOf(destination).map(check));
}

/** Names the replica in an error, by its place, since its URL may hold a secret. */
export const aboutReplica = (error: string, replica: number, count: number): string =>
  count > 1 ? `URL ${replica + 1} of ${count}: ${error}` : error;
