import { type AddressPolicy, cidrContains, PRIVATE_CIDRS } from '#outbound';
import type { FullSettings } from '#runtime';

function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || cidrContains('127.0.0.0/8', `${host}/32`);
}

function serviceAt(url: string | undefined, defaultPort: number): AddressPolicy['ownServices'] {
  if (!url) return [];
  const { hostname, port } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, '') || 'localhost';
  return [{ host, port: Number(port || defaultPort) }];
}

export function operatorPolicy(settings: FullSettings): AddressPolicy {
  const personal = !settings.databaseUrl && isLoopback(settings.host);
  return {
    allowedCidrs: settings.allowedCidrs ?? (personal ? PRIVATE_CIDRS : []),
    ownServices: [...serviceAt(settings.databaseUrl, 5432), ...serviceAt(settings.redisUrl, 6379)],
  };
}
