import { Webhook } from 'standardwebhooks';
import { beforeAll, describe, expect, test } from 'vitest';
import { enrol, eventsOf, newOrg, newToken, problem, untilReason } from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import {
  deliveriesOf,
  startPagerDuty,
  startReceiver,
  startSlack,
  subscribe,
} from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall;
let orgs = 0;
beforeAll(async () => {
  rollcall = await startRollcall({ env: { ...quickRounds, ROLLCALL_ALERT_RESEND_INTERVAL: '1s' } });
});

/** Each test has an org of its own, with a cluster named prod. */
async function setUp(fields = {}) {
  const org = await newOrg(rollcall, `org-${++orgs}`);
  return { org, prod: await enrol(org, 'prod', fields) };
}

async function outage(org, cluster, name = 'prod') {
  await cluster.stop();
  await untilReason(org, name, 'ConnectionRefused');
  await cluster.start();
  await untilReason(org, name, 'Healthy');
}

const later = (ms) => new Date(Date.now() + ms).toISOString();
const statusOf = async (org, name) =>
  (await org.api('GET', `/v1/subscriptions/${name}`)).body.status;
const BOTH = ['trigger prod', 'resolve prod'];

describe('a webhook', () => {
  test('gets signed CloudEvents, which both secrets verify after a rotation', async () => {
    const { org, prod } = await setUp();
    const hook = await subscribe(org, 'hook', { headers: { 'X-Team': 'ops' } });
    await prod.stop();
    await expect.poll(hook.alerts).toEqual(['trigger prod']);
    expect((await org.api('GET', '/v1/alerts')).body.alerts).toMatchObject([
      { cluster: 'prod', condition: 'Ready', reason: 'ConnectionRefused', silenced: false },
    ]);
    const { secret } = (await org.api('POST', '/v1/subscriptions/hook/rotate-secret')).body;
    await prod.start();
    await expect.poll(hook.alerts).toEqual(BOTH);

    const [trigger, resolve] = hook.taken;
    const verify = (key, { body, headers }) => new Webhook(key).verify(body, headers);
    const [change] = (await eventsOf(org)).filter(({ data }) => data.status === 'False');
    expect(verify(hook.secret, trigger)).toMatchObject({
      specversion: '1.0',
      id: trigger.headers['webhook-id'],
      type: 'rollcall.ClusterConditionChanged',
      subject: 'prod',
      data: change,
    });
    expect(trigger.headers).toMatchObject({
      'content-type': 'application/cloudevents+json',
      'x-team': 'ops',
    });
    expect(() => verify(secret, trigger)).toThrow();
    expect(verify(secret, resolve)).toEqual(verify(hook.secret, resolve));
    expect((await org.api('GET', '/v1/alerts')).body.alerts).toEqual([]);
  });

  test('that is down through an outage gets the trigger, then the resolve', async () => {
    const { org, prod } = await setUp();
    const hook = await subscribe(org, 'hook');
    hook.answer = () => 503;
    await outage(org, prod);
    await expect
      .poll(() => statusOf(org, 'hook'))
      .toMatchObject({ state: 'failing', pending: 2, lastError: expect.stringContaining('503') });
    expect((await org.api('GET', '/v1/metrics')).body).toMatch(/_failing\{.*"hook"\} 1/);
    expect((await rollcall.api('GET', '/metrics')).body).toMatch(/subscriptions_failing [1-9]/);

    hook.answer = () => 200;
    await expect.poll(hook.alerts).toEqual(BOTH);
    const ids = hook.requests.map(({ headers }) => headers['webhook-id']);
    expect(new Set(ids.slice(0, -1)).size).toBe(1);
    await expect
      .poll(() => deliveriesOf(org, 'hook'))
      .toMatchObject([
        { kind: 'resolve', status: 'delivered', attempts: 1 },
        { kind: 'trigger', status: 'delivered', attempts: ids.length - 1, id: ids[0] },
      ]);
    expect(await statusOf(org, 'hook')).toMatchObject({ state: 'ok', pending: 0 });
  });

  test('is left alone for its Retry-After, and disabled by 410 until it is enabled', async () => {
    const { org, prod } = await setUp();
    const answers = [[429, { 'retry-after': '3' }], 410];
    const hook = await subscribe(
      org,
      'hook',
      {},
      await startReceiver(() => answers.shift() ?? 200),
    );
    await prod.stop();
    await expect.poll(async () => (await statusOf(org, 'hook')).state).toBe('disabled');
    expect(hook.requests[1].at - hook.requests[0].at).toBeGreaterThanOrEqual(2900);

    await org.api('PATCH', '/v1/subscriptions/hook', { disabled: false });
    await expect.poll(hook.alerts).toEqual(['trigger prod']);
  });

  test('that hangs or redirects delays no other', async () => {
    const { org, prod } = await setUp();
    const hung = await subscribe(org, 'hung', {}, await startReceiver(() => undefined));
    const hook = await subscribe(org, 'hook');
    const moved = await startReceiver(() => [307, { location: hook.url }]);
    await subscribe(org, 'moved', {}, moved);
    await outage(org, prod);
    await expect.poll(hook.alerts).toEqual(BOTH);
    expect([hung.requests.length, hung.taken.length]).toEqual([1, 0]);
    expect((await statusOf(org, 'moved')).lastError).toContain('307');
  });

  test('with types gets those events in order, and with a watchdog a steady signal', async () => {
    const { org } = await setUp();
    const raw = await subscribe(org, 'raw', { types: ['ClusterUpdated', 'ClusterDeregistered'] });
    const dog = await subscribe(org, 'dog', { watchdog: true });
    await org.api('PATCH', '/v1/clusters/prod', { provider: 'eks' });
    await org.api('DELETE', '/v1/clusters/prod');
    const types = ({ taken }) => taken.map(({ json }) => json.type);
    await expect
      .poll(() => types(raw))
      .toEqual(['rollcall.ClusterUpdated', 'rollcall.ClusterDeregistered']);
    await expect.poll(() => types(dog).slice(0, 2)).toEqual(Array(2).fill('rollcall.Watchdog'));
  });
});

test('an outage shorter than for, or inside a silence, sends nothing; a longer one is sent', async () => {
  const { org, prod } = await setUp();
  const patient = await subscribe(org, 'patient', { for: '1h' });
  const hook = await subscribe(org, 'hook');
  const silence = (until) =>
    org.api('POST', '/v1/silences', { cluster: 'prod', until, comment: 'upgrade' });
  const long = await silence(later(3_600_000));
  await outage(org, prod);

  await prod.stop();
  await untilReason(org, 'prod', 'ConnectionRefused');
  expect((await org.api('GET', '/v1/alerts')).body.alerts).toMatchObject([{ silenced: true }]);
  const until = later(1500);
  await silence(until);
  await org.api('DELETE', `/v1/silences/${long.body.id}`);
  await expect.poll(hook.alerts).toEqual(['trigger prod']);
  expect(hook.taken[0].at).toBeGreaterThanOrEqual(Date.parse(until) - 50);
  expect(await deliveriesOf(org, 'patient')).toEqual([]);
  expect(patient.requests).toEqual([]);
});

test('relabelling or removing a cluster while it fires still resolves it', async () => {
  const { org, prod } = await setUp({ labels: { env: 'prod' } });
  const other = await enrol(org, 'other', { labels: { env: 'prod' } });
  await Promise.all([prod.stop(), other.stop()]);
  await untilReason(org, 'prod', 'ConnectionRefused');
  const hook = await subscribe(org, 'hook', { selector: 'env=prod' });
  await expect.poll(hook.alerts).toHaveLength(2);

  await org.api('PATCH', '/v1/clusters/prod', { labels: { env: 'dev' } });
  await org.api('DELETE', '/v1/clusters/other');
  await prod.start();
  await expect.poll(() => hook.alerts().slice(2)).toEqual(['resolve other', 'resolve prod']);
});

test("Slack gets one digest for a burst, and PagerDuty one incident for a region's outage", async () => {
  const labels = { region: 'eu' };
  const { org, prod } = await setUp({ labels });
  const clusters = [prod, await enrol(org, 'b', { labels }), await enrol(org, 'c')];
  const slack = await subscribe(org, 'slack', { kind: 'slack' }, await startSlack());
  const pagerduty = await startPagerDuty('the-key');
  const fields = { kind: 'pagerduty', routingKey: 'the-key', groupBy: 'region' };
  await subscribe(org, 'pd', fields, pagerduty);

  await Promise.all(clusters.map((cluster) => cluster.stop()));
  await expect.poll(() => slack.taken).toHaveLength(1);
  expect(slack.taken[0].json.text).toMatch(/3 firing.*prod is not Ready/s);
  expect([pagerduty.open.size, pagerduty.requests.length]).toEqual([2, 3]);

  await Promise.all(clusters.map((cluster) => cluster.start()));
  await expect.poll(() => slack.taken.at(-1).json.text).toContain('3 resolved');
  expect([pagerduty.open.size, pagerduty.requests.length]).toEqual([0, 5]);
  expect(slack.requests).toHaveLength(2);
});

test('a new member of a group opens its incident again, after a responder resolved it', async () => {
  const labels = { region: 'eu' };
  const { org, prod } = await setUp({ labels });
  const other = await enrol(org, 'other', { labels });
  const fields = { kind: 'pagerduty', routingKey: 'k', groupBy: 'region' };
  const { open } = await subscribe(org, 'pd', fields, await startPagerDuty('k'));
  await prod.stop();
  await expect.poll(() => open.size).toBe(1);
  open.clear();
  await other.stop();
  await expect.poll(() => open.size).toBe(1);
});

test('an outage that returns is sent as flapping and held open, and keepFiringFor sets the wait', async () => {
  const { org, prod } = await setUp();
  const hook = await subscribe(org, 'hook');
  const auto = await subscribe(org, 'auto', { keepFiringFor: 'auto' });
  for (let turn = 0; turn < 3; turn++) await outage(org, prod);
  await expect.poll(hook.alerts).toEqual([...BOTH, ...BOTH, ...BOTH]);
  expect(auto.alerts()).toEqual([...BOTH, 'trigger prod']);
  expect(auto.taken[2].json.alertflapping).toBe(true);

  await org.api('PATCH', '/v1/subscriptions/auto', { keepFiringFor: '2s' });
  await expect.poll(auto.alerts).toEqual([...BOTH, ...BOTH]);
  const { at, json } = auto.taken[3];
  expect(at).toBeGreaterThanOrEqual(Date.parse(json.time) + 1950);
  const reset = await org.api('PATCH', '/v1/subscriptions/auto', { keepFiringFor: null });
  expect(reset.body.keepFiringFor).toBe('0s');
});

describe('a changed destination', () => {
  const change = (org, body) => org.api('PATCH', '/v1/subscriptions/hook', body);

  test('gets what fires now, and the former one gets its resolve when the cluster is well', async () => {
    const { org, prod } = await setUp();
    const [former, next] = [await subscribe(org, 'hook'), await startReceiver()];
    await prod.stop();
    await expect.poll(former.alerts).toEqual(['trigger prod']);
    await change(org, { url: next.url });
    await expect.poll(next.alerts).toEqual(['trigger prod']);
    await change(org, { headers: { 'X-Team': 'ops' } });
    expect(former.alerts()).toEqual(['trigger prod']);

    former.answer = () => (former.requests.length === 2 ? 503 : 200);
    await prod.start();
    await expect.poll(() => [former.alerts(), next.alerts()]).toEqual([BOTH, BOTH]);
    await outage(org, prod);
    await expect.poll(next.alerts).toEqual([...BOTH, ...BOTH]);
    expect(former.alerts()).toEqual(BOTH);
  });

  test('gets a waiting trigger once, and a former one that took nothing is owed nothing', async () => {
    const { org, prod } = await setUp();
    const former = await subscribe(
      org,
      'hook',
      {},
      await startReceiver(() => [429, { 'retry-after': '60' }]),
    );
    await prod.stop();
    await expect
      .poll(() => deliveriesOf(org, 'hook'))
      .toMatchObject([{ lastError: expect.stringContaining('429') }]);
    const next = await startReceiver();
    await change(org, { url: next.url });
    await expect.poll(next.alerts).toEqual(['trigger prod']);
    await prod.start();
    await expect.poll(next.alerts).toEqual(BOTH);
    expect(await deliveriesOf(org, 'hook')).toHaveLength(2);
    expect(former.requests).toHaveLength(1);
  });

  test('is neither failing nor disabled because the former one is gone', async () => {
    const { org, prod } = await setUp();
    const [former, next] = [await subscribe(org, 'hook'), await startReceiver()];
    await prod.stop();
    await expect.poll(former.alerts).toEqual(['trigger prod']);
    former.answer = () => 410;
    await change(org, { url: next.url });
    await prod.start();
    await expect
      .poll(() => deliveriesOf(org, 'hook'))
      .toContainEqual(expect.objectContaining({ formerReceiver: true, status: 'failed' }));
    await expect.poll(() => next.alerts().at(-1)).toBe('resolve prod');
    expect(await statusOf(org, 'hook')).toMatchObject({ state: 'ok', failures: 0 });
  });
});

test('what PagerDuty refuses with 400 is not tried again, until the key is corrected', async () => {
  const { org, prod } = await setUp();
  const pagerduty = await startPagerDuty('k');
  await subscribe(org, 'pd', { kind: 'pagerduty', routingKey: 'wrong' }, pagerduty);
  await prod.stop();
  await expect
    .poll(() => deliveriesOf(org, 'pd'))
    .toMatchObject([{ status: 'failed', attempts: 1 }]);

  await org.api('PATCH', '/v1/subscriptions/pd', { routingKey: 'k' });
  await expect.poll(() => pagerduty.open.size).toBe(1);
  await prod.start();
  await expect.poll(() => pagerduty.open.size).toBe(0);
  expect(pagerduty.requests.map(({ json }) => json.routing_key)).toEqual(['wrong', 'k', 'k']);
});

test('a replica that hangs, asks for a pause or is gone holds up no other', async () => {
  const { org, prod } = await setUp();
  const answers = [undefined, [429, { 'retry-after': '600' }], 410, 200];
  const replicas = [];
  for (const answer of answers) replicas.push(await startReceiver(() => answer));
  const urls = replicas.map(({ url }) => url);
  await subscribe(org, 'am', { kind: 'alertmanager', url: undefined, urls }, replicas[0]);
  await outage(org, prod);
  await expect
    .poll(() => replicas[3].taken.map(({ body }) => body).join())
    .toContain('Ready again');
  await expect
    .poll(() => statusOf(org, 'am'))
    .toMatchObject({
      state: 'failing',
      lastError: expect.stringMatching(/^URL 3 of 4: .*410/),
      replicas: [{ pending: 2 }, { pending: 2 }, { state: 'failing' }, { state: 'ok', pending: 0 }],
    });

  const { body } = await org.api('PATCH', '/v1/subscriptions/am', { url: urls[3] });
  expect(body.status.replicas).toBeUndefined();
  await expect.poll(() => statusOf(org, 'am')).toMatchObject({ state: 'ok', pending: 0 });
});

test('removing a replica that was down does not replay its missed outages to the other', async () => {
  const { org, prod } = await setUp();
  const down = await startReceiver(() => [429, { 'retry-after': '600' }]);
  const up = await startReceiver();
  const urls = [down.url, up.url];
  await subscribe(org, 'am', { kind: 'alertmanager', url: undefined, urls }, up);
  await outage(org, prod);
  await expect.poll(() => up.taken.map(({ body }) => body).join()).toContain('Ready again');
  await expect
    .poll(() => statusOf(org, 'am'))
    .toMatchObject({ replicas: [{ pending: 2 }, { pending: 0 }] });

  const seen = up.taken.length;
  await org.api('PATCH', '/v1/subscriptions/am', { url: up.url });
  await expect.poll(() => statusOf(org, 'am')).toMatchObject({ pending: 0 });
  expect(JSON.stringify(up.taken.slice(seen))).not.toContain('is not Ready');
});

test('a destination is never shown, and stays under the address policy and the roles', async () => {
  const { org } = await setUp();
  const hook = await startReceiver(() => 500);
  const secrets = { url: `${hook.url}/hunter2`, headers: { authorization: 'hunter2' } };
  const { secret } = await subscribe(org, 'hook', secrets, hook);
  const shown = [await org.api('POST', '/v1/subscriptions/hook/test')];
  expect(shown[0].body).toMatchObject({ kind: 'test', status: 'failed' });
  expect(hook.requests).toMatchObject([{ path: '/hunter2', json: { type: 'rollcall.Test' } }]);
  for (const path of ['subscriptions', 'subscriptions/hook/deliveries', 'events', 'metrics']) {
    shown.push(await org.api('GET', `/v1/${path}`));
  }
  for (const hidden of ['hunter2', secret]) {
    expect(JSON.stringify(shown) + rollcall.output()).not.toContain(hidden);
  }

  const body = { name: 'x', kind: 'webhook', url: hook.url };
  const create = (client, fields) =>
    client.api('POST', '/v1/subscriptions', { ...body, ...fields });
  const closed = await newOrg(rollcall, 'closed', []);
  expect(await create(closed)).toMatchObject(problem(422, 'address_not_allowed'));
  expect((await closed.api('GET', '/v1/subscriptions/hook')).status).toBe(404);
  expect((await create(await newToken(org, 'e', 'editor'))).status).toBe(403);
  for (const [fields, cause] of [
    [{ headers: { a: 'b\r\nc: d' } }, 'one line'],
    [{ headers: { Host: 'x' } }, 'set by Rollcall'],
    [{ groupBy: 'region' }, 'PagerDuty only'],
    [{ kind: 'slack', types: ['ClusterUpdated'] }, 'webhooks only'],
    [{ keepFiringFor: 'soon' }, 'must be auto, or a duration'],
    [{ keepFiringFor: 'auto', types: ['ClusterUpdated'] }, 'nothing keeps firing'],
    [{ url: undefined, urls: [hook.url] }, 'Only Alertmanager'],
    [{ kind: 'alertmanager', urls: [hook.url] }, 'not both'],
    [{ kind: 'alertmanager', url: undefined, urls: [hook.url, hook.url] }, 'each replica once'],
    [{ url: 'ftp://x' }, 'http or https'],
  ]) {
    expect(await create(org, fields)).toMatchObject(problem(400, 'invalid_request', cause));
  }
  const elsewhere = { url: (await startReceiver()).url };
  expect(await org.api('PATCH', '/v1/subscriptions/hook', elsewhere)).toMatchObject(
    problem(400, 'invalid_request', 'Give the headers'),
  );
  await create(org, { kind: 'alertmanager', headers: secrets.headers });
  expect(
    await org.api('PATCH', '/v1/subscriptions/x', { urls: [hook.url, elsewhere.url] }),
  ).toMatchObject(problem(400, 'invalid_request', 'Give the headers'));
});

test('uptime and outages come from the log', async () => {
  const { org, prod } = await setUp({ labels: { env: 'prod' } });
  await enrol(org, 'other');
  await outage(org, prod);
  const [up, down, back] = (await eventsOf(org, 'cluster=prod'))
    .filter(({ data }) => data.type === 'Ready')
    .map(({ data }) => data.lastTransitionTime);
  const { body } = await org.api('GET', `/v1/clusters/prod/uptime?until=${back}`);
  expect(body.outages).toEqual([{ start: down, end: back, reason: 'ConnectionRefused' }]);
  const since = (time) => Date.parse(time) - Date.parse(up);
  expect(body.uptime).toBeCloseTo(since(down) / since(back));

  expect((await org.cli(['uptime', '-l', 'env=prod'])).stdout).toMatch(
    /^NAME.*\nprod +[\d.]+% +1 .*\n$/,
  );
  expect((await org.cli(['uptime', 'prod'])).stdout).toContain('ConnectionRefused');
});
