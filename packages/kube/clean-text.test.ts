import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cleanText } from './clean-text.ts';

const token = 'Zq8/Xk3+Vt7=Lm2_Rw9-Hc4.Pd6';
const connection = { server: 'https://a', token, proxyUrl: 'http://u:open%20sesame@b' };

test.each([
  ['as it is', token],
  ['cut', token.slice(5, 20)],
  ['in upper case', token.toUpperCase()],
  ['split by control characters', [...token].join('\0')],
  ['in hex', Buffer.from(token).toString('hex')],
  ['percent-encoded', encodeURIComponent(token)],
  ['in base64', btoa(token)],
  ["the proxy's password", 'open sesame'],
])('a secret is taken out: %s', (_, echo) => {
  expect(cleanText(`got ${echo}!`, connection, 200)).toBe('got [redacted]!');
});

test.each(['Bearer ', 'Bearer: '])('base64 of the token after "%s" is taken out', (prefix) => {
  expect(cleanText(btoa(prefix + token), connection, 200)).toMatch(/^.{0,12}\[redacted\].{0,4}$/);
});

test('a secret that straddles the limit leaves no start behind', () => {
  expect(cleanText(`version ${token}`, connection, 12)).toBe('version [red');
});

test('any text comes out capped, well formed and free of control characters', () => {
  const text = fc.array(
    fc.constantFrom('a', '\0', '\n', '\x1b', '\u202e', '\ud83d', '\ude00', '😀'),
  );
  fc.assert(
    fc.property(text, fc.nat(12), (units, limit) => {
      const clean = cleanText(units.join(''), connection, limit);
      expect(clean.length).toBeLessThanOrEqual(limit);
      expect(clean).toMatch(/^[a 😀]*$/u);
    }),
    { seed: 1 },
  );
});
