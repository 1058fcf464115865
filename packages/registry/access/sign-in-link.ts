import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Store, WithSettings } from '../store/parts.ts';

export const LINK_HOURS = 12;

function signed({ settings }: WithSettings, expires: number): string {
  const mac = createHmac('sha256', settings.rootToken ?? '').update(`link ${expires}`);
  return `link_${expires}_${mac.digest('hex')}`;
}

/** Signs its holder in as root for some hours, so that the root token itself is never printed. */
export const signInLink = (parts: Pick<Store, 'clock'> & WithSettings, url: string): string =>
  `${url}/#token=${signed(parts, parts.clock.now() + LINK_HOURS * 3_600_000)}`;

/** When the token of a link expires; undefined for any other token. */
export function linkExpiry(parts: WithSettings, token: string): Date | undefined {
  const [, expires] = /^link_([1-9]\d{12})_[\da-f]{64}$/.exec(token) ?? [];
  const genuine =
    expires && timingSafeEqual(Buffer.from(token), Buffer.from(signed(parts, Number(expires))));
  return genuine ? new Date(Number(expires)) : undefined;
}
