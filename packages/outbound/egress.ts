import type { Socket } from 'node:net';
import { AddressNotAllowed, type AddressPolicy } from './address-policy.ts';
import { allowedAddresses, type DialControl, type Endpoint } from './dial.ts';
import { isListed } from './host-list.ts';
import { ProxyRefused, tunnel } from './tunnel.ts';

/**
 * The operator's outbound proxy. The address policy checks the target behind it, whereas with a
 * tenant's proxy it checks the proxy.
 */
export interface EgressProxy {
  url: string;
  /** Hosts that are dialled directly, as in NO_PROXY. */
  bypass: readonly string[];
  /** Domains that the operator trusts the proxy to resolve. */
  domains: readonly string[];
}

const ANYWHERE: AddressPolicy = { allowedCidrs: ['0.0.0.0/0', '::/0'], ownServices: [] };
const MAX_ATTEMPTS = 4;
/**
 * The time limit for resolving a trusted domain. It is short, since a network with a proxy often
 * cannot resolve outside names.
 */
const TRUSTED_LOOKUP_MS = 1000;

/**
 * The hosts to ask the proxy for: the addresses that passed the policy, which defeats DNS
 * rebinding, or the name itself if its domain is trusted.
 */
async function allowedHosts(
  policy: AddressPolicy,
  { domains }: EgressProxy,
  target: Endpoint,
  signal: AbortSignal,
): Promise<string[]> {
  if (!isListed(domains, target)) return allowedAddresses(policy, target, signal);
  await allowedAddresses(policy, target, AbortSignal.timeout(TRUSTED_LOOKUP_MS)).catch(
    (error: unknown) => {
      if (error instanceof AddressNotAllowed) throw error;
    },
  );
  return [target.host];
}

/** A stream to `target` through the operator's proxy, if the policy allows `target`. */
export async function tunnelViaEgress(
  policy: AddressPolicy,
  egress: EgressProxy,
  target: Endpoint,
  control: DialControl,
): Promise<Socket> {
  const proxy = new URL(egress.url);
  const hosts = await allowedHosts(policy, egress, target, control.signal);
  let failure: unknown;
  for (const host of hosts.slice(0, MAX_ATTEMPTS)) {
    control.signal.throwIfAborted();
    try {
      return await tunnel(ANYWHERE, proxy, { host, port: target.port }, {}, control);
    } catch (error) {
      failure = error;
    }
  }
  throw failure instanceof ProxyRefused ? failure : new ProxyRefused(proxy, 'it cannot be reached');
}
