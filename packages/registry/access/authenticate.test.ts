import { randomBytes } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { KeyRing } from '#seal';
import { createAuthenticator } from './authenticate.ts';
import { sessionTickets } from './person.ts';

vi.mock('./grant-index.ts', () => ({ findGrantIndex: () => ({ heldBy: () => [] }) }));

const MINUTE = 60_000;
const issuer = 'https://sso.example.com';

test.each([
  [0.5, false, 'oidc:ann'],
  [1.5, false, 'unauthenticated'],
  [239, true, 'oidc:ann'],
  [241, true, 'unauthenticated'],
])(
  '%d minutes after a sign-in token expires, with an open stream %s, the caller is %s',
  async (minutes, isOpenStream, outcome) => {
    const parts = {
      keys: new KeyRing([randomBytes(32)]),
      clock: { now: () => minutes * MINUTE },
      settings: {
        rootToken: 'root',
        oidcIssuer: issuer,
        oidcMapping: [{ value: '*', org: 'default' }],
      },
    };
    const token = sessionTickets(parts, issuer).seal({ username: 'ann', groups: [], expires: 0 });
    const caller = createAuthenticator(parts)(token, { isOpenStream });
    expect(
      await caller.then(
        ({ actor }) => actor,
        ({ code }) => code,
      ),
    ).toBe(outcome);
  },
);
