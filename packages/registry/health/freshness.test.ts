import { expect, test } from 'vitest';
import { judgeFreshness, type Lifetime, nextReview } from './freshness.ts';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

/** A token that was issued at time 0, and is renewed. */
const token = (life: number, renewalFailures = 0, renewalRefusals = 0): Lifetime => ({
  expires: life,
  neverExpires: false,
  certificateExpires: Infinity,
  certificate: { owner: 'server', kind: 'leaf', subject: '' },
  renewAt: life / 2,
  renewalFailures,
  renewalRefusals,
  renewalError: 'TokenRequest failed',
});

test.each([
  ['an outage', token(60 * MINUTE, 20), 45 * MINUTE, 'RenewalFailed'],
  ['an outage and one refusal', token(60 * MINUTE, 20, 1), 45 * MINUTE, 'RenewalFailed'],
  ['an outage, with a long life', token(360 * DAY, 20), 346 * DAY, 'RenewalFailed'],
  ['refusals', token(60 * MINUTE, 3, 3), 31 * MINUTE, 'RenewalFailed'],
  ['refusals and then an outage', token(60 * MINUTE, 9, 3), 31 * MINUTE, 'RenewalFailed'],
])('a renewal that meets %s is reported in time, and no sooner', (_, life, at, reason) => {
  expect(judgeFreshness(life, at - 1).status).toBe('True');
  expect(nextReview(life, at - 1)).toBe(at);
  expect(judgeFreshness(life, at).reason).toBe(reason);
});

test('a token that looks expired is reported once renewals fail, and is still tried', () => {
  const now = 61 * MINUTE;
  expect(judgeFreshness(token(60 * MINUTE), now).status).toBe('True');
  expect(nextReview(token(60 * MINUTE), now)).toBe(now);
  expect(judgeFreshness(token(60 * MINUTE, 3), now).reason).toBe('CredentialExpired');
  expect(nextReview(token(60 * MINUTE, 30), now)).toBe(now + MINUTE);
});

test.each([
  ['server', 'leaf', 'ServerCertificateExpiring', "The API server's certificate expires"],
  ['server', 'ca', 'ServerCertificateExpiring', 'The API server\'s CA certificate "CN=a"'],
  ['proxy', 'leaf', 'ServerCertificateExpiring', "The proxy's certificate expires"],
  ['client', 'intermediate', 'CredentialExpiring', 'client\'s intermediate certificate "CN=a"'],
] as const)('the warning for a %s %s names it', (owner, kind, reason, words) => {
  const certificate = { owner, kind, subject: 'CN=a' };
  const life = { ...token(360 * DAY), certificateExpires: 3 * DAY, certificate };
  expect(judgeFreshness(life, 0)).toMatchObject({
    reason,
    message: expect.stringContaining(words),
  });
});
