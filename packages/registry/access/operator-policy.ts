import { type AddressPolicy, cidrContains, PRIVATE_CIDRS } from '#outbound';
import type { FullSettings } from '#runtime';

export interface WithPolicy {
  /** What the operator lets Rollcall dial. An org may have less. */
  readonly policy: AddressPolicy;
}

function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || cidrContains('127.0.0.0/8', `${host}/32`);
}

function serviceAt(url: string | undefined, defaultPort: number): AddressPolicy['ownServices'] {
  if (!url) return [];
  const { hostname, port } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, '') || 'localhost';
  return [{ host, port: Number(port || defaultPort) }];
}

/** The allowed ranges, less Rollcall's own database and queue, and the ports that it listens on. */
export function operatorPolicy(settings: FullSettings, ownPorts: number[]): AddressPolicy {
  const personal = !settings.databaseUrl && isLoopback(settings.host);
  return {
    allowedCidrs: settings.allowedCidrs ?? (personal ? PRIVATE_CIDRS : []),
    ownServices: [
      ...serviceAt(settings.databaseUrl, 5432),
      ...serviceAt(settings.redisUrl, 6379),
      ...ownPorts.map((port) => ({ host: settings.host, port })),
    ],
  };
}
