import { beforeAll, describe, expect, test } from 'vitest';
import { profilesPath } from '../support/cluster-profiles.ts';
import { enrol, newOrg, problem, register, simulate } from '../support/fleet.ts';
import { watchRaw } from '../support/gateway.ts';
import { deliveriesOf, startReceiver, subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

const MIB = 2 ** 20;
const range = (length) => Array.from({ length }, (_, index) => index);
const patch = (caller, name, body) => caller.api('PATCH', `/v1/clusters/${name}`, body);
let rollcall;

beforeAll(async () => {
  rollcall = await startRollcall({ env: { ROLLCALL_RATE_LIMIT: '0' } });
});

describe('a log of large events', () => {
  const CHANGES = 30;
  let org, start;

  // JSON spells each of these characters in six bytes, so each event has about 190 KB.
  beforeAll(async () => {
    org = await newOrg(rollcall, 'large');
    await enrol(org, 'noisy');
    await subscribe(org, 'all', { types: ['ClusterUpdated'] });
    start = (await org.api('GET', '/v1/audit/head')).body.position;
    for (const turn of range(CHANGES)) {
      const annotations = { turn: String(turn), filler: `${turn}${'\x01'.repeat(16_000)}` };
      await patch(org, 'noisy', { annotations });
    }
  });
  const turnsOf = (events) => events.map(({ data }) => Number(data.annotations.turn));

  test.each([
    ['asc', 'after', range(CHANGES)],
    ['desc', 'before', range(CHANGES).reverse()],
  ])('comes in pages of 4 MiB, and next misses nothing: %s', async (order, edge, turns) => {
    const path = `/v1/events?limit=1000&type=ClusterUpdated&order=${order}`;
    const first = await org.api('GET', path);
    const second = await org.api('GET', `${path}&${edge}=${first.body.next}`);
    expect(Number(first.headers['content-length'])).toBeLessThan(4.01 * MIB);
    expect(turnsOf([...first.body.events, ...second.body.events])).toEqual(turns);
    expect(second.body.next).toBeUndefined();
  });

  test('is exported, watched and delivered whole and in order', async () => {
    const watch = await org.watch(`?after=${start}&type=ClusterUpdated`);
    await expect.poll(() => turnsOf(watch.events)).toEqual(range(CHANGES));

    const headers = { authorization: `Bearer ${org.token}` };
    const exported = await (await fetch(`${org.url}/v1/audit/export`, { headers })).text();
    const events = exported
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(events.map(({ position }) => position - 1)).toEqual(range(events.length));
    expect(turnsOf(events.filter(({ type }) => type === 'ClusterUpdated'))).toEqual(range(CHANGES));

    const delivered = { status: 'delivered', cluster: 'noisy', about: 'ClusterUpdated' };
    await expect.poll(() => deliveriesOf(org, 'all')).toMatchObject(Array(CHANGES).fill(delivered));
  });

  test('gives a Kubernetes watch each state in turn', async () => {
    const path = '/apis/clusterregistry.k8s.io/v1alpha1/namespaces/large/clusters';
    const watch = await watchRaw(org, `${path}?watch=1&resourceVersion=${start}`);
    const turns = () => watch.events.map(({ object }) => Number(object.metadata.annotations.turn));
    await expect.poll(turns).toEqual(range(CHANGES));
    expect(watch.events.at(-1).object).toEqual((await org.api('GET', `${path}/noisy`)).body);
  });
});

test('a Kubernetes watch begins with every cluster once, over several pages', async () => {
  const org = await newOrg(rollcall, 'wide');
  const names = range(8).map((index) => `c${index}`);
  for (const name of names) await enrol(org, name, { annotations: { a: '\x01'.repeat(16_000) } });
  const watch = await watchRaw(org, `${profilesPath('wide')}?watch=1`);
  await expect.poll(watch.seen).toEqual(names.map((name) => `ADDED ${name}`));
});

test('planning holds 256 ordinary overrides, and not over 64 KiB', async () => {
  const planning = (labels) => ({
    overrideNodeSelector: range(256).map((index) => ({
      deployable: `deployable-${index}`,
      nodeSelector: Object.fromEntries(range(labels).map((at) => [`example.com/l${at}`, 'value'])),
    })),
  });
  const cluster = await enrol(rollcall, 'planned', { planning: planning(4) });
  const refusal = problem(400, 'invalid_request', 'planning.overrideNodeSelector: may hold 64 KiB');
  const large = { planning: planning(12) };
  expect(await patch(rollcall, 'planned', large)).toMatchObject(refusal);
  expect(await register(rollcall, 'planned', cluster, large)).toMatchObject(refusal);
});

test('a clientCIDR cannot be padded past 64 characters', async () => {
  const endpoints = (clientCIDR) => ({ serverEndpoints: [{ clientCIDR, serverAddress: 'a:443' }] });
  const longest = endpoints('0000:0000:0000:0000:0000:ffff:255.255.255.255/128');
  const cluster = await enrol(rollcall, 'padded', longest);
  const refusal = problem(400, 'invalid_request', 'a clientCIDR may have 64 characters');
  const padded = endpoints(`10.0.0.0/${'0'.repeat(900_000)}8`);
  expect(await patch(rollcall, 'padded', padded)).toMatchObject(refusal);
  expect(await register(rollcall, 'padded', cluster, padded)).toMatchObject(refusal);
});

test('an org may use 20 probe intervals', async () => {
  const org = await newOrg(rollcall, 'timed');
  const every = (minutes) => ({ probe: { interval: `${minutes}m` } });
  for (const index of range(20)) await enrol(org, `c${index}`, every(index + 1));
  await enrol(org, 'same', { probe: { interval: '60s' } });

  const refusal = problem(409, 'conflict', '20 different probe intervals.*60000ms');
  expect(await register(org, 'another', await simulate(), every(30))).toMatchObject(refusal);
  expect(await patch(org, 'same', every(30))).toMatchObject(refusal);
  expect((await patch(org, 'c19', every(30))).status).toBe(200);
  await enrol(rollcall, 'elsewhere', every(31));
});

test('each of 100 subscriptions has 5 deliveries in flight, so one that hangs delays no other', async () => {
  const org = await newOrg(rollcall, 'loud');
  const types = ['ClusterUpdated'];
  for (const index of range(6)) await enrol(org, `c${index}`);
  const healthy = await subscribe(org, 'healthy', { types });
  const hanging = await subscribe(org, 'hangs', { types }, await startReceiver(() => undefined));
  for (const index of range(98)) await subscribe(org, `idle-${index}`, {}, healthy);
  for (const index of range(6)) await patch(org, `c${index}`, { labels: { a: 'b' } });

  await expect.poll(() => healthy.taken).toHaveLength(6);
  await expect.poll(() => hanging.requests.length).toBeGreaterThanOrEqual(5);
  const attempts = (await deliveriesOf(org, 'hangs')).map(({ attempts }) => attempts);
  expect(attempts).toEqual([0, 1, 1, 1, 1, 1]);
});

test("no control character of a user's text reaches the metrics", async () => {
  await enrol(rollcall, 'coloured', { provider: '\x1b[31mred\r\x9b\n"' });
  const { body } = await rollcall.api('GET', '/v1/metrics');
  expect(body).toContain('provider="\uFFFD[31mred\uFFFD\uFFFD\\n\\""');
  expect(body.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
});

test('times are taken as people type them, by the API, the command and fleet files', async () => {
  const org = await newOrg(rollcall, 'typed');
  const until = '2099-01-09T22:00:00.000Z';
  await org.api('POST', '/v1/silences', { until: '2099-01-09T22:00:00+0000', comment: 'api' });
  await org.cli(['silence', 'create', '--until', '2099-01-09 22:00:00Z', '--comment', 'command']);
  const input = 'silences:\n  - until: 2099-01-09 23:00 +01\n    comment: file\n';
  expect(await org.cli(['apply', '-f', '-'], { input })).toMatchObject({ code: 0 });
  expect((await org.api('GET', '/v1/silences')).body.silences).toMatchObject(
    Array(3).fill({ until }),
  );

  const since = await org.cli([
    'events',
    '--since',
    '2020-11-01',
    '--type',
    'SilenceCreated',
    '-o',
    'json',
  ]);
  expect(JSON.parse(since.stdout).events).toHaveLength(3);
  const later = await org.api('GET', '/v1/events?since=2099-01-09T22:00:00+0000');
  expect(later.body).toEqual({ events: [] });
});
