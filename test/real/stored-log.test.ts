import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { generateSigningKey, signHead } from '#events';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { enrol, newOrg, newToken } from '../support/fleet.ts';
import { startPostgres } from '../support/postgres.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';

let database, rollcall;

beforeAll(async () => {
  database = await (await startPostgres()).createDatabase();
  rollcall = await startRollcall({ roles: 'api', env: { DATABASE_URL: database.url } });
  await enrol(rollcall, 'prod');
  // With no cluster left, the server appends nothing on its own.
  await rollcall.api('DELETE', '/v1/clusters/prod');
  await newToken(rollcall, 'ci', 'viewer');
  await newOrg(rollcall, 'shop');
  await database.query('alter table log_events disable trigger log_events_immutable');
});

const admin = (...args) => runCli(['admin', ...args], { env: rollcall.env });
const headOf = async () => (await rollcall.api('GET', '/v1/audit/head')).body;
const FIRST = "where org = 'default' and position = 1";

async function tamper(statement) {
  await database.query(`create table kept as table log_events; ${statement}`);
  defer(() =>
    database.query('truncate log_events; insert into log_events table kept; drop table kept'),
  );
}

test('a log that nobody touched verifies in the database', async () => {
  const { code, stdout } = await admin('verify', '-o', 'json');
  expect(code).toBe(0);
  const { position, hash } = await headOf();
  expect(JSON.parse(stdout).orgs).toMatchObject([
    { org: 'default', position, hash },
    { org: 'shop', position: 2 },
  ]);
});

test.each([
  ['actor', "'token:ci'"],
  ['type', "'TokenCreated'"],
  ['subject', 'null'],
  ['topic', "'Ready'"],
  ['time', "time + interval '1 microsecond'"],
])('an edited column %s is found, which no export shows', async (column, value) => {
  const exported = async () => (await rollcall.api('GET', '/v1/events')).body;
  const before = await exported();
  await tamper(`update log_events set ${column} = ${value} ${FIRST}`);
  expect(await exported()).toEqual(before);
  expect(await admin('verify')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      new RegExp(`default.*position 1: its column ${column}.*\n.*shop`),
    ),
  });
});

const copyTo = (position) =>
  `insert into log_events select org, ${position}, time, type, actor, subject, topic, text, hash
   from log_events ${FIRST}`;

test.each([
  ['an edited text', `update log_events set text = replace(text, 'prod', 'dev') ${FIRST}`, 'hash'],
  ['a removed last event', "delete from log_events where type = 'TokenCreated'", 'missing'],
  ['a row past the head', copyTo(99), 'position 99.*outside'],
  ['a row before the first', copyTo(0), 'position 0.*outside'],
])('%s is found', async (_, statement, cause) => {
  await tamper(statement);
  expect(await admin('verify', '--org', 'default')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(cause),
  });
});

test('with --public-key, a head that another key signed proves nothing', async () => {
  const head = await headOf();
  const forged = signHead({ ...head, time: new Date(head.time) }, generateSigningKey());
  const input = (await rollcall.cli(['audit', 'export'])).stdout;
  const file = join(await temporaryFolder(), 'head.json');
  const verify = (...flags) =>
    runCli(['audit', 'verify', '-', '--public-key', head.publicKey, ...flags], { input });

  await writeFile(file, JSON.stringify(head));
  expect(await verify('--head', file)).toMatchObject({ code: 0, stderr: '' });
  await writeFile(file, JSON.stringify(forged));
  const refused = (cause) => ({ code: 1, stderr: expect.stringContaining(cause) });
  expect(await verify('--head', file)).toMatchObject(refused('another key'));
  expect(await verify()).toMatchObject(refused('--head'));
  expect(await verify('--head', file, '--public-key', '')).toMatchObject(refused('base64'));
});

test('a restore that is recorded again keeps its cutoff, and a later one names it', async () => {
  const restored = async () => JSON.parse((await admin('restored', '-o', 'json')).stdout).orgs[0];
  const { position, time } = await headOf();
  for (let run = 0; run < 3; run++) {
    expect(await restored()).toMatchObject({ lastPosition: position, lastTime: time });
  }

  await newToken(rollcall, 'later', 'viewer');
  const later = await headOf();
  expect((await admin('restored')).stdout).toMatch(
    new RegExp(`ends at position ${later.position}, .*\n.*same restore.* ${position}, ${time}`),
  );

  const first = { lastPosition: position, lastTime: time };
  const second = { lastPosition: later.position, lastTime: later.time };
  expect(await restored()).toMatchObject({ ...second, earlier: [first] });
  await newToken(rollcall, 'latest', 'viewer');
  expect((await restored()).earlier).toEqual([second, first]);
});
