import { createHash, createPublicKey, verify } from 'node:crypto';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import {
  enrol,
  eventsOf,
  newOrg,
  newToken,
  problem,
  register,
  simulate,
} from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({ roles: 'api', env: { ROLLCALL_RATE_LIMIT: '0' } });
});

const relabel = (client, name, round) =>
  client.api('PATCH', `/v1/clusters/${name}`, { labels: { round } });
const positions = (events) => events.map(({ position }) => position);

test('every filter of the history selects what it says, in both orders and in pages', async () => {
  const org = await newOrg(rollcall, 'filters');
  const editor = await newToken(org, 'ci', 'editor');
  await enrol(org, 'a');
  await enrol(editor, 'b');
  await relabel(editor, 'a', '1');
  await org.api('DELETE', '/v1/clusters/b');

  const all = await eventsOf(org);
  expect(positions(all)).toEqual(all.map((_, index) => index + 1));
  const { time } = all.find(({ cluster }) => cluster === 'b');
  const filters = {
    'cluster=b': (event) => event.cluster === 'b',
    'actor=token:ci': (event) => event.actor === 'token:ci',
    'actor=ci': (event) => event.actor === 'token:ci',
    'type=TokenCreated,ClusterUpdated': (event) => /TokenCreated|ClusterUpdated/.test(event.type),
    'after=2&before=6': (event) => event.position > 2 && event.position < 6,
    [`since=${time}`]: (event) => event.time >= time,
    [`until=${time}&cluster=b`]: (event) => event.time <= time && event.cluster === 'b',
  };
  for (const [query, matches] of Object.entries(filters)) {
    expect(await eventsOf(org, query), query).toEqual(all.filter(matches));
  }

  for (const [order, from, expected] of [
    ['asc', 'after', all],
    ['desc', 'before', all.toReversed()],
  ]) {
    const read = [];
    for (let next = ''; next !== undefined;) {
      const { body } = await org.api(
        'GET',
        `/v1/events?limit=3&order=${order}${next && `&${from}=${next}`}`,
      );
      read.push(...body.events);
      next = body.next;
    }
    expect(read).toEqual(expected);
  }
});

test('a watch starts from now, a position or Last-Event-ID, and never beyond the head', async () => {
  const org = await newOrg(rollcall, 'watching');
  await enrol(org, 'a');
  await enrol(org, 'b');
  const { position } = (await org.api('GET', '/v1/clusters')).body;
  await relabel(org, 'a', '1');

  const watches = {
    now: await org.watch(),
    listed: await org.watch(`?after=${position}`),
    resumed: await org.watch('?after=0', { headers: { 'last-event-id': String(position) } }),
    filtered: await org.watch('?after=0&cluster=b&type=ClusterUpdated'),
  };
  await relabel(org, 'b', '2');
  const later = await eventsOf(org, `after=${position}`);
  await expect
    .poll(() => Object.values(watches).map(({ events }) => events))
    .toEqual([later.slice(1), later, later, later.slice(1)]);
  expect(watches.listed.ids).toEqual(positions(later).map(String));
  expect((await org.watch(`?after=${position + 3}`)).body).toMatchObject(
    problem(410, 'position_gone').body,
  );
});

test('a watch that prefers to wait ends with its first events, or when the time is up', async () => {
  const org = await newOrg(rollcall, 'long-poll');
  const headers = { prefer: 'wait=1' };
  const idle = await org.watch('', { headers });
  await idle.ended;
  expect(idle.events).toEqual([]);

  const waiting = await org.watch('', { headers: { prefer: 'respond-async, wait=3600' } });
  await newToken(org, 'ci', 'viewer');
  await waiting.ended;
  expect(waiting.events).toMatchObject([{ type: 'TokenCreated' }]);
});

test("a silence's events are found by its id and by the cluster that it names", async () => {
  const org = await newOrg(rollcall, 'silences');
  await org.api('POST', '/v1/clusters', { name: 'prod', agent: true });
  const silence = async (fields) =>
    (await org.api('POST', '/v1/silences', { until: '2999-01-01', ...fields })).body.id;
  const id = await silence({ cluster: 'prod', comment: 'upgrade' });
  await silence({ cluster: 'prod-2', comment: `"cluster":"prod" "id":"${id}"` });
  await org.api('DELETE', `/v1/silences/${id}`);
  const found = async (query) =>
    (await eventsOf(org, query))
      .filter(({ type }) => type !== 'ClusterConditionChanged')
      .map(({ type, data }) => (data.id === id ? type : (data.comment ?? type)));

  const both = ['SilenceCreated', 'SilenceDeleted'];
  expect(await found(`silence=${id.slice(0, 8)}`)).toEqual(both);
  expect(await found('cluster=prod')).toEqual(['ClusterRegistered']);
  expect(await found('cluster=prod&withSilences=true')).toEqual(['ClusterRegistered', ...both]);
  expect(await found(`cluster=prod-2&silence=${id}`)).toEqual([]);
  const { stdout } = await org.cli(['cluster', 'history', 'prod', '--with-silences']);
  expect(stdout).toMatch(new RegExp(`SilenceDeleted .* id ${id.slice(0, 8)}: prod: upgrade`));
  const { stderr } = await org.cli(['events', '--with-silences']);
  expect(stderr).toContain('--with-silences: Name the cluster');
});

test('the export and the head verify by the method that the docs give', async () => {
  const org = await newOrg(rollcall, 'proof');
  await enrol(org, 'a', { annotations: { note: 'é\u2028"\n😀' } });
  const head = (await org.api('GET', '/v1/audit/head')).body;
  const reply = await fetch(`${org.url}/v1/audit/export`, {
    headers: { authorization: `Bearer ${org.token}` },
  });
  const lines = (await reply.text()).trimEnd().split('\n');

  let hash = '0'.repeat(64);
  for (const line of lines) {
    hash = createHash('sha256')
      .update(`${hash}${line.slice(0, -75)}}`)
      .digest('hex');
    expect(JSON.parse(line).hash).toBe(hash);
  }
  expect(head).toMatchObject({ position: lines.length, hash });
  const x = Buffer.from(head.publicKey, 'base64').toString('base64url');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  const message = `rollcall-head\nproof\n${head.position}\n${hash}\n${head.time}`;
  expect(verify(null, Buffer.from(message), key, Buffer.from(head.signature, 'base64'))).toBe(true);
});

/** An independent reading of the log. */
function fold(events) {
  const fleet = {};
  for (const { type, cluster, uid, time, data } of events.filter((event) => event.cluster)) {
    const { previous, ...values } = data;
    if (type === 'ClusterRegistered')
      fleet[cluster] = { name: cluster, uid, registered: time, conditions: {} };
    if (type === 'ClusterDeregistered') delete fleet[cluster];
    else if (type === 'ClusterConditionChanged') fleet[cluster].conditions[values.type] = values;
    else Object.assign(fleet[cluster], values);
  }
  return Object.keys(fleet)
    .sort()
    .map((name) => {
      const { caData, ...cluster } = fleet[name];
      return cluster;
    });
}

const comparable = ({ org, revision, deregisterAt, conditions, ...cluster }) => ({
  ...cluster,
  conditions: Object.fromEntries(
    conditions.map(({ lastHeartbeatTime, ...rest }) => [rest.type, rest]),
  ),
});

test('after any commands the fleet is a fold of the log, and asOf gives each fleet back', async () => {
  const clusters = { a: await simulate(), b: await simulate(), c: await simulate() };
  const settings = fc.record(
    {
      default: fc.boolean(),
      labels: fc.dictionary(fc.constantFrom('env', 'tier'), fc.constantFrom('x', 'y')),
      namespaces: fc.subarray(['n', 'm']),
      credentialExpires: fc.constantFrom(null, '2000-01-01T00:00:00Z', '2999-01-01T00:00:00Z'),
    },
    { requiredKeys: [] },
  );
  const command = fc.record({
    kind: fc.constantFrom('register', 'register', 'patch', 'remove'),
    name: fc.constantFrom('a', 'b', 'c'),
    token: fc.constantFrom('first-token', 'second-token'),
    nodes: fc.array(fc.record({ ready: fc.boolean() }), { maxLength: 2 }),
    settings,
  });
  let runs = 0;

  const property = fc.asyncProperty(
    fc.array(command, { minLength: 8, maxLength: 14 }),
    async (commands) => {
      const org = await newOrg(rollcall, `property-${++runs}`);
      const list = async (query = '') => (await org.api('GET', `/v1/clusters${query}`)).body;
      const past = [];
      for (const { kind, name, token, nodes, settings } of commands) {
        clusters[name].setToken(token);
        clusters[name].setNodes(nodes);
        const { status } = await (kind === 'register'
          ? register(org, name, clusters[name], settings)
          : org.api(
              kind === 'patch' ? 'PATCH' : 'DELETE',
              `/v1/clusters/${name}`,
              kind === 'patch' ? settings : undefined,
            ));
        expect([200, 201, 404]).toContain(status);
        past.push(await list());
      }

      const events = await eventsOf(org);
      for (const { position, clusters } of past) {
        expect(clusters.map(comparable)).toEqual(fold(events.slice(0, position)));
        expect(clusters.filter((cluster) => cluster.default).length).toBeLessThan(2);
        const then = (await list(`?asOf=${position}`)).clusters;
        expect(then.map(comparable)).toEqual(clusters.map(comparable));
        expect(then.map(({ revision }) => revision)).toEqual(
          clusters.map(({ revision }) => revision),
        );
      }
    },
  );
  await fc.assert(property, { seed: 7480, numRuns: 8 });
});

test('asOf takes a time, and finds a cluster that is gone', async () => {
  const org = await newOrg(rollcall, 'past');
  const { caData } = await enrol(org, 'gone', { provider: 'eks' });
  const { time } = (await eventsOf(org)).at(-1);
  await org.api('DELETE', '/v1/clusters/gone');
  const at = (asOf) => org.api('GET', `/v1/clusters/gone?asOf=${asOf}`);

  expect((await at(time)).body).toMatchObject({ provider: 'eks', caData });
  expect((await at('2000-01-01T00:00:00Z')).status).toBe(404);
  expect((await at(new Date().toISOString())).status).toBe(404);
  expect(await at(999)).toMatchObject(problem(410, 'position_gone'));
  expect((await org.api('GET', `/v1/clusters?asOf=${time}&provider=gke`)).body.clusters).toEqual(
    [],
  );
});
