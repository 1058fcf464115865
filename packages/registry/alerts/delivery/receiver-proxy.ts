import type { EgressProxy } from '#outbound';
import type { Settings } from '#runtime';

/** The proxy that the operator has set for receivers, if any. */
export function receiverProxy(settings: Settings): EgressProxy | undefined {
  const { receiverProxyUrl: url, receiverProxyBypass, receiverProxyDomains } = settings;
  if (!url) return undefined;
  return { url, bypass: receiverProxyBypass ?? [], domains: receiverProxyDomains ?? [] };
}
