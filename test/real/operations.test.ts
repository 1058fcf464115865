import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { verifyLog } from '#events';
import { temporaryFolder } from '../support/cleanup.ts';
import {
  enrol,
  eventsOf,
  moreRounds,
  newOrg,
  newToken,
  reasonsOf,
  register,
  untilReason,
} from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import { startPostgres } from '../support/postgres.ts';
import { succeed } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';

let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});

const newKey = () => randomBytes(32).toString('base64');

async function start() {
  const database = await postgres.createDatabase();
  const rollcall = await startRollcall({ env: { ...quickRounds, DATABASE_URL: database.url } });
  const admin = (args, env = {}) =>
    runCli(['admin', ...args], { env: { ...rollcall.env, ...env } });
  return { database, rollcall, admin };
}

const connected = async (client, name) =>
  (await client.api('GET', `/v1/clusters/${name}/status`)).body.connected;
const headOf = async (client) => (await client.api('GET', '/v1/audit/head')).body;
const verified = async (client, head) =>
  verifyLog(
    (await eventsOf(client)).map((event) => JSON.stringify(event)),
    head,
  );

test('the database refuses to change the log, and removal destroys the credential', async () => {
  const { database, rollcall } = await start();
  await enrol(rollcall, 'prod');
  for (const change of [
    "update log_events set actor = 'x'",
    'delete from log_events',
    'truncate log_events',
  ]) {
    await expect(database.query(change)).rejects.toThrow('append-only');
  }
  const credentials = () => database.query("select 1 from secrets where org = 'default'");
  expect(await credentials()).toHaveLength(1);
  await rollcall.api('DELETE', '/v1/clusters/prod');
  expect(await credentials()).toEqual([]);
});

test('a database that a newer build migrated is refused', async () => {
  const { database, rollcall } = await start();
  await database.query("insert into kysely_migration values ('9999-future', '2999-01-01')");
  const { code, stderr } = await runCli(['serve', '--port', '0'], { env: rollcall.env });
  expect([code, stderr]).toEqual([1, expect.stringContaining('A newer Rollcall')]);
});

test("a credential copied to another cluster's row is Unknown there, never used and never False", async () => {
  const { database, rollcall } = await start();
  await enrol(rollcall, 'a');
  const cluster = await enrol(rollcall, 'b');
  await database.query(`
    update secrets set (wrapped_key, ciphertext) =
      (select wrapped_key, ciphertext from secrets where uid = (select uid::text from clusters where name = 'a'))
    where uid = (select uid::text from clusters where name = 'b')`);
  await rollcall.restart();
  expect(await untilReason(rollcall, 'b', 'CredentialUnavailable')).toMatchObject({
    status: 'Unknown',
  });
  await register(rollcall, 'b', cluster);
  await untilReason(rollcall, 'b', 'Healthy');
});

test('a key is rotated while the service runs, and the old one is then not needed', async () => {
  const { rollcall, admin } = await start();
  await enrol(rollcall, 'prod');
  const [old, next] = [rollcall.env.ROLLCALL_SEAL_KEYS, newKey()];
  const { publicKey } = await headOf(rollcall);
  const keys = async () => JSON.parse((await admin(['keys', '-o', 'json'])).stdout).keys;

  await rollcall.restart({ ROLLCALL_SEAL_KEYS: `${next},${old}` });
  expect(await keys()).toMatchObject([
    { state: 'sealing', secrets: 0 },
    { state: 'opening', secrets: 3 },
  ]);
  expect((await admin(['reseal'])).stdout).toContain('Resealed 3 secrets');
  expect(await keys()).toMatchObject([{ secrets: 3 }, { secrets: 0 }]);

  await rollcall.restart({ ROLLCALL_SEAL_KEYS: next });
  await moreRounds(rollcall, 'prod', 3);
  expect(await reasonsOf(rollcall, 'prod')).toEqual(['Healthy']);
  expect(await headOf(rollcall)).toMatchObject({ publicKey });
});

test('a wrong key stops the start and marks no cluster; a lost one can be given up', async () => {
  const { rollcall, admin } = await start();
  const cluster = await enrol(rollcall, 'prod');
  const wrong = { ROLLCALL_SEAL_KEYS: newKey() };
  const refused = await runCli(['serve', '--port', '0'], { env: { ...rollcall.env, ...wrong } });
  expect(refused.code).toBe(1);
  expect(await reasonsOf(rollcall, 'prod')).toEqual(['Healthy']);

  const [, id] = /--forget (\w+)/.exec(refused.stderr);
  expect((await admin(['keys', '--forget', id])).stderr).toContain('is not lost');
  expect((await admin(['keys', '--forget', id], wrong)).code).toBe(0);
  await rollcall.restart(wrong);
  await untilReason(rollcall, 'prod', 'CredentialUnavailable');
  await register(rollcall, 'prod', cluster);
  await untilReason(rollcall, 'prod', 'Healthy');
  expect(await verified(rollcall, await headOf(rollcall))).toBeDefined();
});

test('a rebuild mends the read models, beside writes, and leaves credentials and tokens working', async () => {
  const { database, rollcall, admin } = await start();
  const org = await newOrg(rollcall, 'shop');
  await enrol(org, 'kept', { labels: { env: 'prod' } });
  await enrol(org, 'removed');
  await org.api('DELETE', '/v1/clusters/removed');
  await enrol(rollcall, 'busy');
  const models = () =>
    Promise.all(
      [
        'name, uid, identity, state::jsonb, ca_data from clusters',
        '* from tokens',
        '* from org_ranges',
      ].map((what) => database.query(`select ${what} where org = 'shop'`)),
    );
  const before = await models();
  await database.query("delete from tokens; update clusters set identity = 'x', ca_data = null");

  let [rebuilt, round] = [undefined, 0];
  void admin(['rebuild']).then((result) => (rebuilt = result));
  while (!rebuilt) await rollcall.api('PATCH', '/v1/clusters/busy', { provider: `p${++round}` });

  expect(rebuilt.code, rebuilt.stderr).toBe(0);
  expect(await models()).toEqual(before);
  expect((await rollcall.api('GET', '/v1/clusters/busy')).body.provider).toBe(`p${round}`);
  expect(await connected(org, 'kept')).toBe(true);
});

test('a backup restores; the restore is recorded, and shows against a head kept elsewhere', async () => {
  const { database, rollcall, admin } = await start();
  await enrol(rollcall, 'prod');
  await newToken(rollcall, 'leaver', 'viewer');
  const backup = join(await temporaryFolder(), 'rollcall.dump');
  await succeed(findProgram('pg_dump'), ['--format=custom', `--file=${backup}`, database.url]);
  const atBackup = await headOf(rollcall);
  await rollcall.api('DELETE', '/v1/tokens/leaver');
  await rollcall.api('DELETE', '/v1/clusters/prod');
  const afterBackup = await headOf(rollcall);
  await rollcall.stop();

  const DATABASE_URL = (await postgres.createDatabase()).url;
  await succeed(findProgram('pg_restore'), [
    '--no-owner',
    '--exit-on-error',
    `--dbname=${DATABASE_URL}`,
    backup,
  ]);
  expect((await admin(['restored'], { DATABASE_URL })).stdout).toMatch(
    /tokens.*: leaver\n.*clusters.*: prod\n/,
  );
  await rollcall.restart({ DATABASE_URL });

  await moreRounds(rollcall, 'prod', 2);
  expect((await eventsOf(rollcall)).at(-1)).toMatchObject({
    type: 'BackupRestored',
    data: { lastPosition: atBackup.position },
  });
  expect((await rollcall.watch(`?after=${afterBackup.position}`)).status).toBe(410);
  await verified(rollcall, atBackup);
  await expect(verified(rollcall, afterBackup)).rejects.toThrow('cut short');
});

test('an embedded registry moves to PostgreSQL with its history, tokens and credentials', async () => {
  const rollcall = await startRollcall({ env: quickRounds });
  const org = await newOrg(rollcall, 'shop');
  await enrol(org, 'prod', { annotations: { note: 'é"\\' } });
  const [events, head] = [await eventsOf(org), await headOf(org)];
  const DATABASE_URL = (await postgres.createDatabase()).url;
  const move = () =>
    runCli(['admin', 'import-embedded'], { env: { ...rollcall.env, DATABASE_URL } });

  expect((await move()).stderr).toContain('Stop it first');
  await rollcall.stop();
  expect(await move()).toMatchObject({ code: 0 });
  expect((await move()).stderr).toContain('already holds a registry');

  await rollcall.restart({
    DATABASE_URL,
    ROLLCALL_SEAL_KEYS_FILE: join(rollcall.dataDir, 'seal-keys'),
    ROLLCALL_ROOT_TOKEN: await readFile(join(rollcall.dataDir, 'root-token'), 'utf8'),
    ROLLCALL_ALLOWED_CIDRS: '127.0.0.0/8',
  });
  await moreRounds(org, 'prod', 2);
  expect([await eventsOf(org), await headOf(org)]).toEqual([events, head]);
  await enrol(org, 'next');
  await verified(org, head);
});
