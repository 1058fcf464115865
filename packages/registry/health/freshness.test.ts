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
])(
  'given a renewal that meets %s, when the token is in danger, then it is reported',
  (_, life, at, reason) => {
    expect(judgeFreshness(life, at - 1).status).toBe('True');
    expect(nextReview(life, at - 1)).toBe(at);
    expect(judgeFreshness(life, at).reason).toBe(reason);
  },
);

test('given a token that looks expired, when renewals fail, then it is reported and still tried', () => {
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
] as const)(
  'given a %s %s certificate, when it nears its end, then the warning names it',
  (owner, kind, reason, words) => {
    const certificate = { owner, kind, subject: 'CN=a' };
    const life = { ...token(360 * DAY), certificateExpires: 3 * DAY, certificate };
    expect(judgeFreshness(life, 0)).toMatchObject({
      reason,
      message: expect.stringContaining(words),
    });
  },
);

const unrenewed = (changes) => ({ ...token(100 * DAY), renewAt: Infinity, ...changes });

test.each([
  ['an expiry on day 100', 85, 'CredentialValid', {}],
  ['an expiry on day 100', 86, 'CredentialExpiring', {}],
  ['an expiry on day 100', 100, 'CredentialExpired', {}],
  ['a renewal on day 90', 86, 'CredentialValid', { renewAt: 90 * DAY }],
  ['no stated expiry', 500, 'ExpiryUnknown', { expires: Infinity }],
  ['no end', 500, 'CredentialValid', { expires: Infinity, neverExpires: true }],
  [
    'a server certificate that ends on day 20',
    6,
    'ServerCertificateExpiring',
    { certificateExpires: 20 * DAY },
  ],
])('given a credential with %s, when it is day %i, then it is %s', (_, day, reason, changes) => {
  expect(judgeFreshness(unrenewed(changes), day * DAY).reason).toBe(reason);
});

test.each([
  [0, 86],
  [86, 100],
  [100, Infinity],
])(
  'given an expiry on day 100, when it is reviewed on day %i, then the next review is on day %d',
  (day, next) => {
    expect(nextReview(unrenewed(), day * DAY)).toBe(next * DAY);
  },
);

test('given a token that its hub rewrites, when that is overdue, then it is reported', () => {
  const life = { ...token(15 * MINUTE), renewAt: Infinity, warningMs: 3 * MINUTE };
  expect(judgeFreshness(life, 11 * MINUTE).status).toBe('True');
  expect(nextReview(life, 11 * MINUTE)).toBe(12 * MINUTE);
  expect(judgeFreshness(life, 12 * MINUTE).reason).toBe('CredentialExpiring');
});
