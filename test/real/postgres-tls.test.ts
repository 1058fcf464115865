import { chown, mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { openPostgres } from '../../packages/runtime/postgres-store.ts';
import { createCa } from '../support/certificates.ts';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { enrol, moreRounds } from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import { startPostgres, unprivileged } from '../support/postgres.ts';
import { run } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';

const IS_ENCRYPTED = 'select ssl from pg_stat_ssl where pid = pg_backend_pid()';
const RULES = `
host      all postgres 127.0.0.1/32 trust
host      all either   127.0.0.1/32 trust
hostnossl all plain    127.0.0.1/32 trust
hostssl   all rollcall 127.0.0.1/32 trust
hostssl   all holder   127.0.0.1/32 cert
`;

let postgres, folder;

/** As on a managed server, a private CA signed the certificate. It names localhost alone. */
beforeAll(async () => {
  [postgres, folder] = await Promise.all([startPostgres(), temporaryFolder()]);
  const [ca, other] = await Promise.all([createCa(), createCa()]);
  const server = await ca.issue({ commonName: 'db', hosts: ['localhost'] });
  const holder = await ca.issue({ commonName: 'holder' });
  const [{ data_directory: data }] = await postgres.admin('show data_directory');
  const served = { 'server.crt': server.cert, 'server.key': server.key, 'ca.crt': ca.cert };
  for (const [name, text] of Object.entries({ ...served, 'pg_hba.conf': RULES })) {
    await writeFile(join(data, name), text, { mode: 0o600 });
    if (unprivileged) await chown(join(data, name), unprivileged.uid, unprivileged.gid);
  }
  const own = { ca: ca.cert, other: other.cert, cert: holder.cert, key: holder.key };
  for (const [name, text] of Object.entries({ ...own, 'home/.postgresql/root.crt': other.cert })) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text, { mode: 0o600 });
  }
  for (const role of ['either', 'plain', 'holder'])
    await postgres.admin(`create role ${role} login`);
  await postgres.admin("alter system set ssl_ca_file = 'ca.crt'");
});

afterEach(() => vi.unstubAllEnvs());

async function offerTls(setting: 'on' | 'off') {
  await postgres.admin(`alter system set ssl = ${setting}`);
  await postgres.admin('select pg_reload_conf()');
  await expect.poll(() => postgres.admin('show ssl')).toEqual([{ ssl: setting }]);
}

const inFolder = (text) => text.replaceAll('~', folder);
const urlOf = (login, query) => `postgres://${login}:${postgres.port}/postgres?${inFolder(query)}`;

function open(url) {
  const store = openPostgres(url, { debug() {} }, true);
  defer(store.close);
  return async () => {
    const client = await store.pool.connect();
    const { rows } = await client.query(IS_ENCRYPTED, []).finally(() => client.release(true));
    return rows[0].ssl ? 'TLS' : 'plain';
  };
}

const throughRollcall = (url) =>
  Promise.resolve(url)
    .then((it) => open(it)())
    .catch(() => 'refused');

async function throughPsql(url) {
  const { code, stdout } = await run(findProgram('psql'), [url, '-XwAtc', IS_ENCRYPTED]);
  return code === 0 ? { t: 'TLS', f: 'plain' }[stdout.trim()] : 'refused';
}

test.each([
  ['on', 'rollcall@127.0.0.1', 'sslmode=require', 'TLS'],
  ['on', 'rollcall@127.0.0.1', '', 'TLS'],
  ['on', 'rollcall@127.0.0.1', 'sslmode=allow', 'TLS'],
  ['on', 'rollcall@127.0.0.1', 'sslmode=disable', 'refused'],
  ['on', 'either@127.0.0.1', 'sslmode=allow', 'plain'],
  ['on', 'either@127.0.0.1', 'sslmode=prefer', 'TLS'],
  ['on', 'either@127.0.0.1', 'sslmode=prefer&sslrootcert=~/other', 'plain'],
  ['on', 'either@127.0.0.1', 'sslmode=required', 'refused'],
  ['on', 'plain@127.0.0.1', '', 'plain'],
  ['on', 'plain@127.0.0.1', 'sslmode=require', 'refused'],
  ['on', 'either@127.0.0.1', 'sslmode=require&sslrootcert=~/ca', 'TLS'],
  ['on', 'either@127.0.0.1', 'sslmode=require&sslrootcert=~/other', 'refused'],
  ['on', 'either@127.0.0.1', 'sslmode=verify-ca&sslrootcert=~/ca', 'TLS'],
  ['on', 'either@127.0.0.1', 'sslmode=verify-ca&sslrootcert=~/other', 'refused'],
  ['on', 'either@127.0.0.1', 'sslmode=verify-ca', 'refused'],
  ['on', 'either@127.0.0.1', 'sslmode=verify-full&sslrootcert=~/ca', 'refused'],
  ['on', 'either@localhost', 'sslmode=verify-full&sslrootcert=~/ca', 'TLS'],
  ['on', 'either@localhost', 'sslmode=verify-full&sslrootcert=system', 'refused'],
  ['on', 'either@localhost', 'sslmode=verify-full', 'refused'],
  ['on', 'holder@127.0.0.1', 'sslmode=require&sslcert=~/cert&sslkey=~/key', 'TLS'],
  ['on', 'holder@127.0.0.1', 'sslmode=require', 'refused'],
  ['on', 'either@127.0.0.1', '', 'plain', { PGSSLMODE: 'disable' }],
  ['on', 'either@127.0.0.1', 'sslmode=require', 'TLS', { PGSSLMODE: 'disable' }],
  ['on', 'either@localhost', 'sslmode=verify-full', 'TLS', { PGSSLROOTCERT: '~/ca' }],
  ['on', 'either@127.0.0.1', 'sslmode=require', 'refused', { HOME: '~/home' }],
  ['off', 'either@127.0.0.1', '', 'plain'],
  ['off', 'either@127.0.0.1', 'sslmode=prefer', 'plain'],
  ['off', 'either@127.0.0.1', 'sslmode=require', 'refused'],
])('with ssl %s, %s?%s is %s, as in psql (%#)', async (ssl, login, query, outcome, env = {}) => {
  await offerTls(ssl);
  for (const [name, value] of Object.entries({ HOME: '~', ...env }))
    vi.stubEnv(name, inFolder(value));
  const url = urlOf(login, query);
  expect([await throughPsql(url), await throughRollcall(url)]).toEqual([outcome, outcome]);
});

test.each([
  ['sslmode=no-verify', 'TLS'],
  ['ssl=true', 'refused'],
  ['ssl=true&sslrootcert=~/ca', 'TLS'],
  ['ssl=0', 'plain'],
  ['ssl=require&sslrootcert=~/ca', 'TLS'],
  ['ssl=verify-full', 'refused'],
  ['ssl=yes', 'refused'],
  ['sslmode=require&channel_binding=require', 'refused'],
  ['sslmode=require&channel_binding=require&sslrootcert=~/ca', 'TLS'],
  ['sslmode=require&channel_binding=prefer', 'TLS'],
  ['sslrootcert=~/other', 'refused'],
  ['sslmode=require&sslrootcert=~/missing', 'refused'],
])('where psql is no guide, %s is %s', async (query, outcome) => {
  await offerTls('on');
  expect(await throughRollcall(urlOf('either@localhost', query))).toBe(outcome);
});

test('a handshake that fails leads to plain text, unless TLS is required', async () => {
  // The server's key is not an RSA key, so this leaves it no cipher.
  await postgres.admin("alter system set ssl_ciphers = 'ECDHE-RSA-AES128-GCM-SHA256'");
  await postgres.admin("alter system set ssl_max_protocol_version = 'TLSv1.2'");
  await offerTls('off');
  await offerTls('on');
  try {
    for (const [query, outcome] of Object.entries({ '': 'plain', 'sslmode=require': 'refused' })) {
      const url = urlOf('either@127.0.0.1', query);
      expect([await throughPsql(url), await throughRollcall(url)]).toEqual([outcome, outcome]);
    }
  } finally {
    await postgres.admin('alter system reset ssl_ciphers');
    await postgres.admin('alter system reset ssl_max_protocol_version');
    await offerTls('off');
  }
});

test('a server that stops offering TLS needs no restart, unless TLS is required', async () => {
  await offerTls('on');
  const [preferring, requiring] = ['prefer', 'require'].map((mode) =>
    open(urlOf('either@127.0.0.1', `sslmode=${mode}`)),
  );
  expect([await preferring(), await requiring()]).toEqual(['TLS', 'TLS']);
  await offerTls('off');
  expect(await preferring()).toBe('plain');
  await expect(requiring()).rejects.toThrow('does not support SSL');
});

test('the server, its queue and admin commands run on a database that takes only TLS', async () => {
  await offerTls('on');
  const { url } = await postgres.createDatabase();
  const env = { ...quickRounds, DATABASE_URL: `${url}?sslmode=require` };
  const rollcall = await startRollcall({ env });
  await enrol(rollcall, 'prod');
  await moreRounds(rollcall, 'prod');
  expect(rollcall.output()).not.toMatch(/not available|SECURITY WARNING/);

  const keys = (query) =>
    runCli(['admin', 'keys'], { env: { ...rollcall.env, DATABASE_URL: `${url}?${query}` } });
  expect(await keys('sslmode=require')).toMatchObject({ code: 0 });
  expect((await keys('sslmode=verify-full')).stderr).toContain('sslrootcert must be the file');
});
