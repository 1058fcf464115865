import { beforeAll, expect, test } from 'vitest';
import {
  conditionOf,
  enrol,
  eventsOf,
  moreRounds,
  newOrg,
  newToken,
  problem,
  untilReason,
} from '../support/fleet.ts';
import { quickChecks, quickRounds } from '../support/modes.ts';
import { startReceiver, subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

const resource = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop' };
const READS = ['--api-version', 'apps/v1', '--kind', 'Deployment', '-n', 'shop'];
const running = (available) => ({ workloads: { deployments: [{ name: 'web', available }] } });
const create = (org, fields) => org.api('POST', '/v1/checks', { name: 'web', resource, ...fields });

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ env: { ...quickRounds, ...quickChecks } });
});

test('a check is tried, created, fails, is changed and is removed from the command line', async () => {
  const org = await newOrg(rollcall, 'story');
  const hook = await subscribe(org, 'hook', { conditions: ['check/web'] });
  const manager = await subscribe(
    org,
    'am',
    { kind: 'alertmanager', conditions: ['*'] },
    await startReceiver(),
  );
  const prod = await enrol(org, 'prod', { labels: { env: 'prod' } }, running(2));
  await enrol(org, 'dev');
  const check = (...args) => org.cli(['check', ...args]);

  const events = await eventsOf(org);
  expect(await check('test', 'web', ...READS)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /dev +False +CheckFailed +There is no Deployment in shop.\nprod +True/,
    ),
  });
  expect(await eventsOf(org)).toEqual(events);

  const healthy = ['--healthy', 'object.status.availableReplicas >= 2'];
  await check(
    'create',
    'web',
    ...READS,
    '--object',
    'web',
    '-l',
    'env=prod',
    '--severity',
    'critical',
    ...healthy,
  );
  await untilReason(org, 'prod', 'CheckPassed', 'check/web');
  expect(await conditionOf(org, 'dev', 'check/web')).toBeUndefined();
  expect((await check('test', 'check/web')).code).toBe(0);

  prod.workloads.deployments[0].available = 0;
  const { message } = await untilReason(org, 'prod', 'CheckFailed', 'check/web');
  expect(message).toBe('Unhealthy Deployment objects: shop/web (it has no availableReplicas).');
  await expect
    .poll(() => manager.taken.flatMap(({ json }) => json)[0]?.labels)
    .toMatchObject({
      alertname: 'RollcallCheck',
      check: 'web',
      severity: 'critical',
    });
  expect((await check('list')).stdout).toMatch(
    /check\/web +critical +0 +1 +0 +env=prod +Deployment shop\/web/,
  );

  await check('update', 'web', '--no-healthy', '--object-selector', 'app=web');
  expect((await check('get', 'web')).stdout).toContain('every Deployment with app=web in shop');
  await expect
    .poll(async () => (await conditionOf(org, 'prod', 'check/web')).message)
    .toContain('0 of 2 replicas');

  const { position } = (await org.api('GET', '/v1/clusters')).body;
  expect((await check('remove', 'web')).code).toBe(0);
  expect(await conditionOf(org, 'prod', 'check/web')).toBeUndefined();
  await expect
    .poll(hook.alerts)
    .toEqual(['trigger prod', 'resolve prod', 'trigger prod', 'resolve prod']);
  const typesAt = async (asOf) =>
    (await org.api('GET', `/v1/clusters/prod?asOf=${asOf}`)).body.conditions.map(
      ({ type }) => type,
    );
  expect(await typesAt(position)).toContain('check/web');
  expect(await typesAt((await eventsOf(org)).at(-1).position)).not.toContain('check/web');
});

test('a cluster that leaves the selector loses the condition and its alert', async () => {
  const org = await newOrg(rollcall, 'relabel');
  await create(org, { selector: 'env=prod' });
  await enrol(org, 'prod', { labels: { env: 'prod' } });
  await untilReason(org, 'prod', 'CheckFailed', 'check/web');
  const { body } = await org.api('PATCH', '/v1/clusters/prod', { labels: { env: 'dev' } });
  expect(body.conditions.map(({ type }) => type)).not.toContain('check/web');
  expect((await org.api('GET', '/v1/alerts')).body.alerts).toEqual([]);
});

test.each([
  [{ healthy: 'object.status.ready ==\n  && true' }, 'line 2, column 3'],
  [{ healthy: 'objct.ready' }, 'line 1, column 1'],
  [{ healthy: 'object.a.all(x, x.matches("("))' }, 'column 27: this is no regular'],
  [{ healthy: 'object.a.matches("[[:alpha:]]")' }, 'column 18: this is no regular'],
  [{ healthy: '1 + 1' }, 'must give true or false'],
  [{ healthy: `${'('.repeat(100)}true${')'.repeat(100)}` }, 'line 1'],
  [{ healthy: 'x'.repeat(3000) }, 'healthy'],
  [{ resource: { apiVersion: 'v1', kind: 'Secret' } }, 'cannot read Secrets'],
  [{ resource: { ...resource, name: '../secrets' } }, 'resource.name'],
  [{ resource: { ...resource, name: 'a', labelSelector: 'a=b' } }, 'not both'],
])('%j is refused when it is saved or tried', async (fields, detail) => {
  const refusal = problem(400, 'invalid_request', detail);
  expect(await create(rollcall, fields)).toMatchObject(refusal);
  expect(await rollcall.api('POST', '/v1/checks/web/test', { resource, ...fields })).toMatchObject(
    refusal,
  );
});

test("a check cannot read Secrets under another kind's name", async () => {
  const org = await newOrg(rollcall, 'secrets');
  const cluster = await enrol(org, 'prod');
  const resources = [{ name: 'secrets', kind: 'Harmless', namespaced: true }];
  cluster.setFault(
    ({ url }, response) => url === '/api/v1' && void response.end(JSON.stringify({ resources })),
  );
  const { body } = await org.api('POST', '/v1/checks/x/test', {
    resource: { apiVersion: 'v1', kind: 'Harmless' },
  });
  expect(body.results).toMatchObject([
    { reason: 'CheckError', message: 'A check cannot read Secrets.' },
  ]);
});

test('an expression that would run for hours stalls neither rounds nor another org', async () => {
  const [greedy, other] = [await newOrg(rollcall, 'greedy'), await newOrg(rollcall, 'other')];
  await create(greedy, { healthy: `"${'a'.repeat(60)}!".matches("^(a+)+$")` });
  await create(other, { healthy: 'object.spec.replicas == 2' });
  await enrol(greedy, 'prod', {}, running(2));
  const { message } = await untilReason(greedy, 'prod', 'CheckError', 'check/web');
  expect(message).toContain('took over 500 ms');
  await enrol(other, 'prod', {}, running(2));
  await untilReason(other, 'prod', 'CheckPassed', 'check/web');
  await moreRounds(greedy, 'prod');
  await greedy.api('DELETE', '/v1/checks/web');
});

test('too many objects is an error that says so, and too many checks is refused', async () => {
  const org = await newOrg(rollcall, 'limits');
  const deployments = Array.from({ length: 101 }, (_, at) => ({ name: `d${at}`, available: 2 }));
  await enrol(org, 'prod', {}, { workloads: { deployments } });
  const { results } = (await org.api('POST', '/v1/checks/x/test', { resource })).body;
  expect(results[0].message).toContain('over 100 objects');
  for (let at = 0; at < 50; at++) await create(org, { name: `c${at}`, selector: 'a=b' });
  expect(await create(org)).toMatchObject(problem(409, 'conflict', '50 checks'));
});

test('only admins define checks, within their selector and their org', async () => {
  const org = await newOrg(rollcall, 'rights');
  await enrol(org, 'prod', { labels: { env: 'prod' } });
  await enrol(org, 'dev', { labels: { env: 'dev' } });
  await create(org);
  const editor = await newToken(org, 'editor', 'editor');
  const dev = await newToken(org, 'dev', 'admin', { selector: 'env=dev' });
  const statuses = await Promise.all([
    create(editor, { name: 'a' }),
    editor.api('POST', '/v1/checks/web/test'),
    create(dev, { name: 'a' }),
    dev.api('PATCH', '/v1/checks/web', { selector: 'env=dev' }),
    dev.api('DELETE', '/v1/checks/web'),
    dev.api('POST', '/v1/checks/web/test', { cluster: 'prod' }),
    create(dev, { name: 'own', selector: 'env=dev' }),
    rollcall.api('GET', '/v1/checks/web'),
  ]);
  expect(statuses.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403, 403, 201, 404]);
  expect((await dev.api('PATCH', '/v1/checks/own', { selector: null })).status).toBe(403);
  expect((await dev.api('POST', '/v1/checks/web/test')).body.results).toMatchObject([
    { cluster: 'dev' },
  ]);
});

test('a fleet file creates, keeps, changes and prunes checks, and names the line of a mistake', async () => {
  const org = await newOrg(rollcall, 'files');
  await enrol(org, 'prod');
  await create(org, { name: 'old' });
  const apply = (more, ...flags) =>
    org.cli(['apply', '-f', '-', ...flags], {
      input: `clusters:
  - { name: prod, skipChecks: [DNSAvailable] }
checks:
  - name: web
    resource: { apiVersion: apps/v1, kind: Deployment, namespace: shop }
    ${more}`,
    });
  expect((await apply('healthy: object.ready ==')).stderr).toMatch(
    /line 4: web: .*line 1, column 16/,
  );
  expect((await apply('severity: critical', '--dry-run')).stdout).toContain('1 created, 1 updated');
  expect((await apply('severity: critical', '--prune')).stdout).toContain(
    '1 created, 1 updated, 1 removed',
  );
  expect((await apply('severity: critical')).stdout).toContain('2 unchanged');
  expect((await apply('')).stdout).toMatch(/severity: critical .* warning/);
  expect((await conditionOf(org, 'prod', 'DNSAvailable')).reason).toBe('NotApplicable');
});
