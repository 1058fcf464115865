import { expect, test } from 'vitest';
import { base64, createCa } from '../../test/support/certificates.ts';
import { credentialKind, credentialValidity, serviceAccountOf } from './index.ts';

const [y2020, y2025, y2030, y2040] = ['2020', '2025', '2030', '2040'].map((year) => new Date(year));
const ca = await createCa();
const { cert } = await ca.issue({ commonName: 'a', notBefore: y2020, notAfter: y2030 });
const certData = base64(cert);

const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.c2ln`;
const lasting = (from, to) => jwt({ iat: from / 1000, exp: to / 1000 });

test('the kind names what is sent', () => {
  const kinds = [{ token: 't' }, { certData }, { token: 't', certData }].map(credentialKind);
  expect(kinds).toEqual(['token', 'certificate', 'token+certificate']);
});

test.each([
  ['an opaque token', { token: 'a.b.c' }, null, null, false],
  ['a JWT', { token: lasting(y2025, y2040) }, y2025, y2040, false],
  ['a JWT with no expiry', { token: jwt({}) }, null, null, true],
  ['a JWT with an unreadable expiry', { token: jwt({ exp: 'soon' }) }, null, null, false],
  ['an endless JWT', { token: jwt({ exp: 1e300 }) }, null, new Date('9999-12-31T23:59:59Z'), false],
  ['a certificate', { certData, token: jwt({}) }, y2020, y2030, false],
  ['an earlier certificate', { certData, token: lasting(y2025, y2040) }, y2020, y2030, false],
  ['an earlier JWT', { certData, token: lasting(y2020, y2025) }, y2020, y2025, false],
])('the validity of %s is read', (_, connection, issued, expires, neverExpires) => {
  expect(credentialValidity(connection)).toEqual({ issued, expires, neverExpires });
});

test.each([
  ['system:serviceaccount:ops:rollcall', { namespace: 'ops', name: 'rollcall' }],
  ['system:serviceaccount:ops:../../secrets', undefined],
  ['someone', undefined],
])('the service account of %s is %o', (sub, account) => {
  expect(serviceAccountOf({ token: jwt({ sub }) })).toEqual(account);
});
