import type { ConditionStatus } from '#contract';
import type { CertificateExpiry } from '#kube';
import type { Verdict } from './conditions.ts';

const WARNING_MS = 14 * 24 * 3_600_000;
/** One failed renewal proves little, as one failed round does. */
const CONFIRMATIONS = 3;
/** An API server that is starting, or a role that is being replaced, refuses for a moment. */
const REFUSAL_GRACE_MS = 60_000;
const LONGEST_RETRY_MS = 60_000;

/** Times are in milliseconds. Infinity stands for never, or not known. */
export interface Lifetime {
  expires: number;
  neverExpires: boolean;
  /** How long before its end a credential is reported, if not the usual 14 days. */
  warningMs?: number;
  /** Of the first to expire among the certificates that the connection relies on. */
  certificateExpires: number;
  certificate: Omit<CertificateExpiry, 'expires'>;
  /** When Rollcall renews the token. */
  renewAt: number;
  renewalFailures: number;
  /** Those of the failures that waiting will not cure. */
  renewalRefusals: number;
  renewalError: string;
}

const verdict = (status: ConditionStatus, reason: string, message: string): Verdict => ({
  type: 'CredentialFresh',
  status,
  reason,
  message,
});

const date = (time: number): string => new Date(time).toISOString();

const warningAt = ({ expires, warningMs = WARNING_MS }: Lifetime): number => expires - warningMs;

const OWNERS = {
  server: { name: 'API server', remedy: 'Renew it there.' },
  proxy: { name: 'proxy', remedy: 'Renew it there.' },
  client: { name: 'client', remedy: 'Rotate the credential.' },
};

function certificateWarning({ certificate, certificateExpires }: Lifetime): Verdict {
  const { owner, kind, subject } = certificate;
  const { name, remedy } = OWNERS[owner];
  const when = `expires at ${date(certificateExpires)}`;
  const messages = {
    leaf: `The ${name}'s certificate ${when}. ${remedy}`,
    intermediate: `The ${name}'s intermediate certificate "${subject}" ${when}. ${remedy}`,
    ca: `The ${name}'s CA certificate "${subject}" ${when}. Renew it, and register the cluster again with the new CA.`,
  };
  const reason = owner === 'client' ? 'CredentialExpiring' : 'ServerCertificateExpiring';
  return verdict('False', reason, messages[kind]);
}

/**
 * When a failing renewal is reported. A refusal needs a person, so it is reported early. Any other
 * failure may pass, and waits until a quarter of the token's life is left, and at most 14 days.
 */
function renewalAlarmAt({ expires, renewAt, renewalFailures, renewalRefusals }: Lifetime): number {
  if (renewAt === Infinity || renewalFailures < CONFIRMATIONS) return Infinity;
  const danger = Math.max((renewAt + expires) / 2, expires - WARNING_MS);
  return renewalRefusals < CONFIRMATIONS ? danger : Math.min(danger, renewAt + REFUSAL_GRACE_MS);
}

export function judgeFreshness(life: Lifetime, now: number): Verdict {
  const { expires, certificateExpires } = life;
  const renewed = life.renewAt < Infinity;
  // The cluster may still take a token that looks expired from here. The renewal will show.
  const renewing = life.renewAt <= now && life.renewalFailures < CONFIRMATIONS;
  if (expires <= now && !renewing) {
    return verdict(
      'False',
      'CredentialExpired',
      `The credential expired at ${date(expires)}. Rotate it.`,
    );
  }
  if (renewalAlarmAt(life) <= now) {
    const cause = life.renewalError.replace(/\.$/, '');
    const message = `${cause}. Correct that, or rotate the token, before it expires at ${date(expires)}.`;
    return verdict('False', 'RenewalFailed', message);
  }
  if (!renewed && warningAt(life) <= now) {
    return verdict(
      'False',
      'CredentialExpiring',
      `The credential expires at ${date(expires)}. Rotate it.`,
    );
  }
  if (certificateExpires - WARNING_MS <= now) return certificateWarning(life);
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
  const { expires, certificateExpires, renewAt, renewalFailures } = life;
  const backOff =
    renewalFailures === 0 ? 0 : Math.min(500 * 2 ** renewalFailures, LONGEST_RETRY_MS);
  const turns = [
    warningAt(life),
    expires,
    certificateExpires - WARNING_MS,
    renewalAlarmAt(life),
  ].filter((at) => at > now);
  return Math.min(...turns, Math.max(renewAt, now + backOff));
}
