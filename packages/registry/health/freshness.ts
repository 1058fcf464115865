import type { ConditionStatus } from '#contract';
import type { Verdict } from './conditions.ts';

const WARNING_MS = 14 * 24 * 3_600_000;
/** A renewal shows as failed once this many attempts in a row have, as Ready does. */
const FAILURES_SHOWN = 3;
const LONGEST_RETRY_MS = 60_000;

/** Times are in milliseconds. Infinity stands for never, or not known. */
export interface Lifetime {
  expires: number;
  neverExpires: boolean;
  serverExpires: number;
  /** When Rollcall renews the token. */
  renewAt: number;
  renewalFailures: number;
  renewalError: string;
}

const verdict = (status: ConditionStatus, reason: string, message: string): Verdict => ({
  type: 'CredentialFresh',
  status,
  reason,
  message,
});

const date = (time: number): string => new Date(time).toISOString();

export function judgeFreshness(life: Lifetime, now: number): Verdict {
  const { expires, serverExpires } = life;
  const renewed = life.renewAt < Infinity;
  if (expires <= now) {
    return verdict(
      'False',
      'CredentialExpired',
      `The credential expired at ${date(expires)}. Rotate it.`,
    );
  }
  if (renewed && life.renewalFailures >= FAILURES_SHOWN) {
    return verdict('False', 'RenewalFailed', life.renewalError);
  }
  if (!renewed && expires - WARNING_MS <= now) {
    return verdict(
      'False',
      'CredentialExpiring',
      `The credential expires at ${date(expires)}. Rotate it.`,
    );
  }
  if (serverExpires - WARNING_MS <= now) {
    const message = `The API server's certificate expires at ${date(serverExpires)}. Renew it there.`;
    return verdict('False', 'ServerCertificateExpiring', message);
  }
  if (expires === Infinity && !life.neverExpires) {
    return verdict(
      'Unknown',
      'ExpiryUnknown',
      'The token states no expiry. Set credentialExpires if it has one.',
    );
  }
  return verdict('True', 'CredentialValid', '');
}

/** The next time at which the verdict can change, or a renewal is due. */
export function nextReview(life: Lifetime, now: number): number {
  const { expires, serverExpires, renewAt, renewalFailures } = life;
  const backOff =
    renewalFailures === 0 ? 0 : Math.min(500 * 2 ** renewalFailures, LONGEST_RETRY_MS);
  const turns = [expires - WARNING_MS, expires, serverExpires - WARNING_MS].filter(
    (at) => at > now,
  );
  return Math.min(...turns, expires > now ? Math.max(renewAt, now + backOff) : Infinity);
}
