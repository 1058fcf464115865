import { isIP } from 'node:net';
import { cidrContains } from './cidr.ts';
import type { Endpoint } from './dial.ts';
import { withoutBrackets } from './resolve-name.ts';

function matches(entry: string, { host, port }: Endpoint): boolean {
  if (entry === '*' || cidrContains(entry, host)) return true;
  const [, pattern = '', onlyPort] = /^(.*?)(?::(\d+))?$/.exec(entry) ?? [];
  if (isIP(entry) || (onlyPort && Number(onlyPort) !== port)) return false;
  if (isIP(host)) return cidrContains(withoutBrackets(pattern), host);
  const domain = pattern.toLowerCase().replace(/^\*\./, '.');
  const name = host.toLowerCase();
  return name === domain || name.endsWith(domain.startsWith('.') ? domain : `.${domain}`);
}

/**
 * Whether a list names an endpoint, as kubectl reads NO_PROXY. `example.com` is that name and all
 * below it, and `.example.com` only those below. An address or a range matches no name.
 */
export const isListed = (entries: readonly string[], endpoint: Endpoint): boolean =>
  entries.some((entry) => entry !== '' && matches(entry, endpoint));
