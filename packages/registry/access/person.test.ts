import { expect, test } from 'vitest';
import { personOf } from './person.ts';

const settings = { oidcClaim: 'groups', oidcUsernameClaim: 'sub' };

test.each([
  [{ name: 'Ann', email: 'ann@example.com' }, 'Ann <ann@example.com>'],
  [{ preferred_username: 'ann@example.com', email: 'ann@example.com' }, 'ann@example.com'],
  [{ name: 'Ann', email: 'boss@example.com', email_verified: false }, 'Ann'],
  [{ name: 'Boss <boss@example.com>\n' }, 'Boss boss@example.com'],
  [{ name: 7, email: 'a\0' }, undefined],
  [{ name: 'u1' }, undefined],
])('the claims %j give the readable name %s', (claims, name) => {
  expect(personOf(settings, { sub: 'u1', ...claims }, 0).name).toBe(name);
});
