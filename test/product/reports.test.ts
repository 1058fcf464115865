import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createCa } from '../support/certificates.ts';
import { temporaryFolder } from '../support/cleanup.ts';
import { enrol, moreRounds, newOrg, newToken, problem, untilReason } from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ env: quickRounds });
});

const DAY_MS = 86_400_000;
const inDays = (days) => new Date(Date.now() + days * DAY_MS);
const uptimeOf = async (org, query = '') => (await org.api('GET', `/v1/uptime?${query}`)).body;
const WEEKLY = ['--cron', '0 2 * * SUN', '--duration', '2h', '--time-zone', 'Europe/Berlin'];

test('a window says what it covers and when, and a wrong one is refused with the remedy', async () => {
  const org = await newOrg(rollcall, 'windows');
  await enrol(org, 'eu', { labels: { env: 'prod' } });
  await enrol(org, 'dev');
  const create = (...flags) => org.cli(['silence', 'create', '--comment', 'patching', ...flags]);
  expect((await create(...WEEKLY, '--dry-run')).stdout).toContain('It covers 2 clusters.');
  const { stdout } = await create('-l', 'env=prod', ...WEEKLY, '--maintenance');
  expect(stdout).toMatch(
    /with no end.\nIt covers 1 cluster.\n\nNEXT +UNTIL\n(Sun.* 0[23]:\d\d CES?T .*\n){5}$/,
  );
  expect((await org.api('GET', '/v1/silences')).body.silences).toMatchObject([
    { maintenance: true, schedule: { timeZone: 'Europe/Berlin' }, next: { length: 5 } },
  ]);

  expect((await create()).stderr).toContain('Give --until, or --cron');
  for (const [schedule, says] of [
    [undefined, 'until: is required'],
    [{ cron: '0 0 2 * * SUN' }, 'five fields'],
    [{ cron: '0 25 * * *' }, 'hour: 25'],
    [{ cron: '0 0 30 2 *' }, 'never occurs'],
    [{ cron: '0 2 * * *', timeZone: 'Berlin' }, 'IANA time zone'],
  ]) {
    const body = { comment: 'x', schedule: schedule && { duration: '1h', ...schedule } };
    expect(await org.api('POST', '/v1/silences', body)).toMatchObject(
      problem(400, 'invalid_request', says),
    );
  }
});

test("one editor's windows cannot make the org's report too large", async () => {
  const org = await newOrg(rollcall, 'dense');
  await enrol(org, 'eu');
  const schedule = { cron: '* * * * *', duration: '30d' };
  const create = () =>
    org.api('POST', '/v1/silences', { schedule, maintenance: true, comment: 'x' });
  for (let count = 0; count < 50; count++)
    await org.api('DELETE', `/v1/silences/${(await create()).body.id}`);
  for (let count = 0; count < 5; count++) await create();
  expect(await create()).toMatchObject(problem(409, 'conflict', 'more than once an hour'));
  expect((await uptimeOf(org)).clusters[0].maintenanceSeconds).toBeGreaterThan(0);
});

test('a window in a fleet file is applied once, exported as it is, and checked before any change', async () => {
  const org = await newOrg(rollcall, 'files');
  const file = join(await temporaryFolder('fleet'), 'fleet.yaml');
  const apply = async (text) => {
    await writeFile(file, text);
    return org.cli(['apply', '-f', file, '--prune']);
  };
  const fleet = (cron) => `silences:
  - comment: patching
    schedule: { cron: '${cron}', duration: 2h }
    conditions: [Ready, NodesReady]
    maintenance: true
`;
  expect((await apply(fleet('0  2 * * SUN'))).stdout).toMatch(/covers 0 clusters\n1 created/);
  expect((await apply(fleet('0 2 * * SUN'))).stdout).toContain('1 unchanged');
  expect((await apply((await org.cli(['export'])).stdout)).stdout).toContain('1 unchanged');
  expect((await apply(fleet('0 2 * * FUNDAY'))).stderr).toMatch(
    /fleet.yaml, line 2.*cron expression is wrong/,
  );
  expect((await apply(fleet('0 3 * * SUN'))).stdout).toMatch(/1 created.*1 removed/);
  const runOut = `${fleet('0 0 29 2 *')}    until: ${new Date(Date.now() + 60_000).toISOString()}`;
  expect((await apply(runOut)).stdout).toMatch(/0 created.*1 unchanged/);
  await writeFile(file, fleet('0 4 * * SUN'));
  const viewer = await newToken(org, 'ci', 'viewer');
  expect((await viewer.cli(['apply', '-f', file, '--dry-run'])).stdout).toContain('1 created');
});

test('a report groups by label, keeps removed clusters, and no later change improves it', async () => {
  const org = await newOrg(rollcall, 'teams');
  const [planned, rejected, broken] = await Promise.all(
    [
      ['planned', 'shop'],
      ['rejected', 'shop'],
      ['broken', 'bank'],
    ].map(([name, team]) => enrol(org, name, { labels: { team } })),
  );
  await enrol(org, 'spare');
  const hook = await subscribe(org, 'hook');
  const always = {
    schedule: { cron: '* * * * *', duration: '1m' },
    maintenance: true,
    comment: 'x',
  };
  const { body: window } = await org.api('POST', '/v1/silences', { ...always, cluster: 'planned' });
  await moreRounds(org, 'planned');
  rejected.setToken('another');
  await Promise.all([planned.stop(), broken.stop()]);
  await untilReason(org, 'planned', 'ConnectionRefused');
  await expect
    .poll(() => hook.taken.map(({ json }) => `${json.subject} ${json.alertlabels}`).sort())
    .toEqual(['broken team=bank', 'rejected team=shop']);

  const query = `groupBy=team&until=${new Date().toISOString()}`;
  const { groups, clusters } = await uptimeOf(org, query);
  expect(
    groups.map(({ value, clusters, uptime, availability }) => [
      value,
      clusters,
      uptime < 1,
      availability < 1,
    ]),
  ).toEqual([
    ['bank', 1, true, true],
    ['shop', 2, true, false],
    [null, 1, false, false],
  ]);
  expect(clusters.filter((row) => row.maintenanceSeconds > 0)).toMatchObject([
    { name: 'planned', labels: { team: 'shop' } },
  ]);

  await org.api('POST', '/v1/silences', { ...always, from: '2020-01-01' });
  await org.api('DELETE', `/v1/silences/${window.id}`);
  await org.api('PATCH', '/v1/clusters/broken', { labels: { team: 'shop' } });
  await org.api('PATCH', '/v1/clusters/spare', { labels: { team: 'bank' } });
  await org.api('DELETE', '/v1/clusters/broken');
  const after = await uptimeOf(org, query);
  expect(after.groups).toEqual(groups);
  expect((await uptimeOf(org, `${query}&selector=team=bank`)).groups).toEqual([groups[0]]);
  expect(after.clusters[0]).toMatchObject({ name: 'broken', removed: expect.any(String) });
  expect((await uptimeOf(org, `since=${new Date().toISOString()}`)).clusters).toHaveLength(3);

  const month = new Date().toISOString().slice(0, 7);
  expect(
    (await org.cli(['uptime', '--month', month, '--group-by', 'team', '-o', 'csv'])).stdout,
  ).toMatch(
    /^\uFEFFteam,CLUSTERS,UPTIME_PERCENT,AVAILABILITY_PERCENT,.*\r\nbank,1,100,100,0,0,\d+\r\nshop,3,[\d.]+,[\d.]+,.*\r\n$/,
  );
  expect((await org.api('GET', '/v1/metrics')).body).toContain(
    'rollcall_cluster_labels_info{org="teams",cluster="planned",label_team="shop"} 1\n',
  );
});

test('expiry is found among stated dates, credentials and server certificates alike', async () => {
  const org = await newOrg(rollcall, 'expiry');
  const ca = await createCa();
  const serverCertificate = await ca.issue({
    commonName: 'kube-apiserver',
    hosts: ['127.0.0.1'],
    notAfter: inDays(25),
  });
  const claims = Buffer.from(JSON.stringify({ exp: Math.floor(inDays(20) / 1000) })).toString(
    'base64url',
  );
  await enrol(org, 'jwt', {}, { token: `e30.${claims}.c2ln` });
  await enrol(org, 'server', {}, { ca, serverCertificate });
  await enrol(org, 'stated', { credentialExpires: inDays(-1) });
  await enrol(org, 'later', { credentialExpires: inDays(40) });
  const within = async (span) =>
    (await org.cli(['cluster', 'list', '--expires-within', span])).stdout;
  expect(await within('30d')).toMatch(
    /EXPIRES +WHAT\njwt .* credential\nserver .* server certificate\nstated .* stated expiry\n$/,
  );
  expect(await within('1d')).toMatch(/WHAT\nstated .*\n$/);
  expect(await org.api('GET', '/v1/clusters?expiresBefore=2030-01-01&asOf=1')).toMatchObject(
    problem(400, 'invalid_request', 'present fleet'),
  );
});

test('versions are counted by minor and distribution, oldest first, with their end of life', async () => {
  const org = await newOrg(rollcall, 'versions');
  for (const [index, version] of [
    'v1.30.1',
    'v1.30.2',
    'v1.30.2-eks-1',
    'v1.9.0',
    'v1.99.0',
  ].entries())
    await enrol(org, `cluster-${index}`, {}, { version });
  expect((await org.cli(['versions', '-o', 'csv'])).stdout.split('\r\n').slice(1, -1)).toEqual([
    'v1.9,upstream,ended,,1',
    'v1.30,eks,ended,2025-07-23,1',
    'v1.30,upstream,ended,2025-07-15,2',
    'v1.99,upstream,<unknown>,,1',
  ]);
  expect((await org.cli(['versions'])).stdout).toMatch(
    /v1.30 +upstream +ended +2025-07-15 +2 +█{30}\n/,
  );
});

test('CSV keeps formulas, quotes, lines and accents as text, on every kind of table', async () => {
  await enrol(rollcall, 'eu');
  const comment = '=HYPERLINK("x"),\nMünchen \x1b[2J';
  await rollcall.api('POST', '/v1/silences', { until: inDays(1), comment });
  expect((await rollcall.cli(['silence', 'list', '-o', 'csv'])).stdout).toContain(
    `Z,root,"'=HYPERLINK(""x""),\nMünchen \\u001b[2J",`,
  );
  const commands = [
    'cluster list',
    'cluster get eu',
    'cluster history eu',
    'alerts',
    'events',
    'whoami',
    'access eu',
    'check list',
    'org list',
    'token list',
    'uptime eu',
  ];
  for (const command of commands)
    expect((await rollcall.cli([...command.split(' '), '-o', 'csv'])).stdout, command).toMatch(
      /^\uFEFF[A-Z_,-]+\r\n(.*,.*\r\n)?$/s,
    );
});

test('time in which no process ran is Unknown, and never uptime', async () => {
  const org = await newOrg(rollcall, 'restart');
  await enrol(org, 'eu');
  await rollcall.kill();
  const since = new Date();
  const until = new Date(+since + 1000);
  await expect.poll(Date.now).toBeGreaterThan(+until);
  await rollcall.restart();
  await expect
    .poll(
      async () =>
        (await uptimeOf(org, `since=${since.toISOString()}&until=${until.toISOString()}`)).clusters,
    )
    .toMatchObject([{ uptime: null, unknownSeconds: 1 }]);
  const back = new Date().toISOString();
  await moreRounds(org, 'eu');
  expect((await uptimeOf(org, `since=${back}`)).clusters).toMatchObject([
    { uptime: 1, unknownSeconds: 0 },
  ]);
});
