import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startAlertmanager } from '../support/alertmanager.ts';
import { projectRoot } from '../support/build.ts';
import { enrol, moreRounds, register, untilReason } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { quickRounds, serverModes, startBackend } from '../support/modes.ts';
import { run, succeed } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { deliveriesOf, startReceiver, subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

test('in Alertmanager, a killed cluster is one alert, which outlives its timeout and resolves', async () => {
  const { env } = await startBackend('PostgreSQL with Redis');
  const [rollcall, kubernetes, alertmanager] = await Promise.all([
    startRollcall({ env: { ...env, ...quickRounds, ROLLCALL_ALERT_RESEND_INTERVAL: '1s' } }),
    startKubernetes(),
    startAlertmanager({ resolveTimeout: '2s' }),
  ]);
  await register(rollcall, 'prod', kubernetes, { labels: { 'example.com/env': 'prod' } });
  await subscribe(rollcall, 'am', { kind: 'alertmanager', watchdog: true }, alertmanager);
  const pages = () =>
    alertmanager.pager.taken
      .filter(({ json }) => json.commonLabels.alertname === 'RollcallReady')
      .map(({ json }) => json.status);
  const firing = async () =>
    Object.fromEntries((await alertmanager.firing()).map((one) => [one.labels.alertname, one]));

  await kubernetes.kill();
  await expect.poll(pages).toEqual(['firing']);
  const first = (await firing()).RollcallReady;
  expect(first.labels).toMatchObject({ cluster: 'prod', label_example_com_env: 'prod' });
  await expect.poll(() => Date.now()).toBeGreaterThan(Date.parse(first.endsAt) + 2000);
  expect((await firing()).RollcallReady.fingerprint).toBe(first.fingerprint);
  expect(pages()).toEqual(['firing']);

  await kubernetes.start();
  await expect.poll(pages).toEqual(['firing', 'resolved']);
  expect(Object.keys(await firing())).toEqual(['RollcallWatchdog']);
});

test('each of two Alertmanagers gets every alert, and one that is down shows and holds up nothing', async () => {
  const { env } = await startBackend('PostgreSQL with Redis');
  const [rollcall, one, two] = await Promise.all([
    startRollcall({ env: { ...env, ...quickRounds, ROLLCALL_ALERT_RESEND_INTERVAL: '2s' } }),
    startAlertmanager({ resolveTimeout: '5m' }),
    startAlertmanager({ resolveTimeout: '5m' }),
  ]);
  const [brief, lasting] = [await enrol(rollcall, 'brief'), await enrol(rollcall, 'lasting')];
  const fields = { kind: 'alertmanager', url: undefined, urls: [one.url, two.url], watchdog: true };
  await subscribe(rollcall, 'am', fields, one);
  const status = async () => (await rollcall.api('GET', '/v1/subscriptions/am')).body.status;
  const pages = ({ pager }) =>
    pager.taken
      .filter(({ json }) => json.commonLabels.cluster)
      .map(({ json }) => `${json.status} ${json.commonLabels.cluster}`);

  await rollcall.api('POST', '/v1/subscriptions/am/test');
  for (const replica of [one, two]) {
    await expect.poll(replica.firing).toHaveLength(2);
    for (const { startsAt } of await replica.firing())
      expect(Date.parse(startsAt)).toBeLessThan(Date.now() + 500);
  }

  await one.daemon.kill();
  await brief.stop();
  await expect.poll(() => pages(two)).toEqual(['firing brief']);
  await brief.start();
  await expect.poll(() => pages(two)).toEqual(['firing brief', 'resolved brief']);
  await lasting.stop();
  await expect.poll(() => pages(two).at(-1)).toBe('firing lasting');
  await expect.poll(status).toMatchObject({
    state: 'failing',
    lastError: expect.stringContaining('URL 1 of 2'),
    replicas: [
      { state: 'failing', pending: 3 },
      { state: 'ok', pending: 0 },
    ],
  });

  await one.daemon.start();
  await expect.poll(() => pages(one), { timeout: 60_000 }).toEqual(['firing lasting']);
  await lasting.start();
  for (const replica of [one, two])
    await expect.poll(() => pages(replica).at(-1)).toBe('resolved lasting');
  expect(await status()).toMatchObject({ state: 'ok' });
});

test('a former destination is destroyed once it has had its resolves', async () => {
  const { env, database } = await startBackend('PostgreSQL with Redis');
  const rollcall = await startRollcall({
    env: { ...env, ...quickRounds, ROLLCALL_DELIVERY_RETENTION: '2s' },
  });
  const cluster = await enrol(rollcall, 'prod');
  const [former, next] = [await subscribe(rollcall, 'hook'), await startReceiver()];
  const kept = () => database.query("select uid from secrets where uid like '%/1'");
  await cluster.stop();
  await expect.poll(former.alerts).toEqual(['trigger prod']);
  await rollcall.api('PATCH', '/v1/subscriptions/hook', { url: next.url });
  await expect.poll(next.alerts).toEqual(['trigger prod']);
  await expect.poll(() => deliveriesOf(rollcall, 'hook')).toEqual([]);
  expect(await kept()).toHaveLength(1);

  await cluster.start();
  await expect.poll(former.alerts).toEqual(['trigger prod', 'resolve prod']);
  await expect.poll(kept).toEqual([]);
});

async function startSplit(mode) {
  const backend = await startBackend(mode);
  const env = { ...backend.env, ...quickRounds };
  const [api, notifier] = await Promise.all(
    ['api,prober', 'notifier'].map((roles) => startRollcall({ env, roles })),
  );
  return { ...backend, env, api, notifier };
}

describe.each(serverModes)('on %s', (mode) => {
  test('a notifier killed in mid-delivery loses nothing, and repeats nothing recorded', async () => {
    const { api, notifier, redis } = await startSplit(mode);
    const cluster = await enrol(api, 'prod');
    const hook = await subscribe(api, 'hook', {}, await startReceiver(() => undefined));
    await cluster.stop();
    await expect.poll(() => hook.requests).toHaveLength(1);
    await notifier.kill();
    await redis?.command('FLUSHALL');
    await cluster.start();
    await untilReason(api, 'prod', 'Healthy');

    hook.answer = () => 200;
    await notifier.restart();
    await expect.poll(hook.alerts).toEqual(['trigger prod', 'resolve prod']);
    expect(hook.taken[0].json.id).toBe(hook.requests[0].json.id);
    await expect
      .poll(() => deliveriesOf(api, 'hook'))
      .toMatchObject([{ status: 'delivered' }, { status: 'delivered' }]);

    await notifier.kill();
    await notifier.restart();
    await redis?.command('FLUSHALL');
    await cluster.stop();
    await expect.poll(hook.alerts).toEqual(['trigger prod', 'resolve prod', 'trigger prod']);
  });
});

test('two notifiers deliver each change once and in order, to a receiver that often fails', async () => {
  const { api, env } = await startSplit('PostgreSQL with Redis');
  await startRollcall({ env, roles: 'notifier' });
  const names = ['a', 'b', 'c'];
  await Promise.all(names.map((name) => enrol(api, name)));
  const hook = await startReceiver(() => (hook.requests.length % 10 === 0 ? 500 : 200));
  await subscribe(api, 'hook', { types: ['ClusterUpdated'] }, hook);

  const counts = [...Array(30).keys()].map(String);
  for (const provider of counts) {
    await Promise.all(names.map((name) => api.api('PATCH', `/v1/clusters/${name}`, { provider })));
  }
  const seen = (name) =>
    hook.taken
      .filter(({ json }) => json.subject === name)
      .map(({ json }) => json.data.data.provider);
  await expect.poll(() => names.map(seen)).toEqual(names.map(() => counts));
});

test('promtool accepts both endpoints and the rules, which name only metrics that exist', async () => {
  const promtool = findProgram('promtool');
  const rollcall = await startRollcall({ env: quickRounds });
  const fields = { provider: 'a"} 1\nforged{b="\\', credentialExpires: '2099-01-01T00:00:00Z' };
  await enrol(rollcall, 'prod', fields);
  await rollcall.api('POST', '/v1/clusters', { name: 'edge', agent: true });
  await subscribe(rollcall, 'hook', { watchdog: true });
  await moreRounds(rollcall, 'prod', 2);

  let exposed = '';
  for (const path of ['/metrics', '/v1/metrics']) {
    const { body } = await rollcall.api('GET', path);
    const checked = await run(promtool, ['check', 'metrics'], { input: body });
    expect(checked).toEqual({ code: 0, stdout: '', stderr: '' });
    exposed += body;
  }
  expect(exposed).not.toMatch(/^forged/m);

  const deploy = join(projectRoot, 'deploy/prometheus');
  await succeed(promtool, ['check', 'rules', '--lint-fatal', 'rules.yml'], { cwd: deploy });
  await succeed(promtool, ['test', 'rules', 'rules.test.yml'], { cwd: deploy });
  for (const file of ['rules.yml', '../grafana/dashboard.json']) {
    const used = (await readFile(join(deploy, file), 'utf8')).match(/rollcall_\w+/g);
    for (const name of used) expect(exposed).toMatch(new RegExp(`^${name}[ {]`, 'm'));
  }
});
