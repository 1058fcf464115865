import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readSettings } from './settings.ts';

test('a flag wins over a variable, a blank is unset, and stray spaces are dropped', () => {
  const env = {
    ROLLCALL_PORT: '1',
    ROLLCALL_HOST: ' ',
    ROLLCALL_ALLOWED_CIDRS: ' 10.0.0.0/8, fd00::/8,\r',
  };
  expect(readSettings({ port: '2' }, env)).toMatchObject({
    port: 2,
    host: '127.0.0.1',
    allowedCidrs: ['10.0.0.0/8', 'fd00::/8'],
    probeInterval: 5000,
  });
  expect(readSettings({ allowedCidrs: 'none' }, env).allowedCidrs).toEqual([]);
});

test.each(['utf8', 'utf16le'])(
  'a secret is read from a file in %s with a BOM and CRLF',
  (encoding) => {
    const folder = mkdtempSync(join(tmpdir(), 'settings-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const file = join(folder, 'token');
    writeFileSync(file, '\ufeff0123456789abcdef\r\n', encoding);
    expect(readSettings({}, { ROLLCALL_ROOT_TOKEN_FILE: file }).rootToken).toBe('0123456789abcdef');
  },
);

test.each([
  [{ ROLLCALL_PORT: '70000' }, 'ROLLCALL_PORT must be a whole number from 0 to 65535.'],
  [{ ROLLCALL_ROLES: 'api,cook' }, 'ROLLCALL_ROLES must be roles among'],
  [{ ROLLCALL_PROBE_TIMEOUT: '5 seconds' }, 'ROLLCALL_PROBE_TIMEOUT must be a duration'],
  [{ ROLLCALL_ALLOWED_CIDRS: '10/8' }, 'ROLLCALL_ALLOWED_CIDRS must be CIDR ranges'],
  [{ ROLLCALL_ALLOW_INSECURE_TLS: 'maybe' }, 'ROLLCALL_ALLOW_INSECURE_TLS must be true or false.'],
  [{ ROLLCALL_SEAL_KEYS: 'hunter2' }, 'ROLLCALL_SEAL_KEYS must be 32-byte keys'],
  [{ ROLLCALL_ROOT_TOKEN: 'hunter2' }, 'ROLLCALL_ROOT_TOKEN must be 16 or more'],
  [
    { DATABASE_URL: 'mysql://a:hunter2@b' },
    'DATABASE_URL must be a URL that starts with postgres://',
  ],
  [{ DATABASE_URL: 'postgres://a', DATABASE_URL_FILE: 'b' }, 'not both'],
  [{ DATABASE_URL_FILE: 'no-such-file' }, 'no-such-file, which cannot be read'],
  [{ REDIS_URL: 'redis://a' }, 'REDIS_URL needs DATABASE_URL'],
  [{ ROLLCALL_PARTITIONS: '1' }, 'below ROLLCALL_PARTITION_COUNT'],
  [{ ROLLCALL_OIDC_AUDIENCE: 'a' }, 'together'],
  [{ ROLLCALL_OIDC_MAPPING: 'a=b:owner' }, 'ROLLCALL_OIDC_MAPPING must be entries'],
])('%j is refused by name, without its value', (env, message) => {
  expect(() => readSettings({}, env)).toThrow(message);
  expect(() => readSettings({}, env)).not.toThrow('hunter2');
});
