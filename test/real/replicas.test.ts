import pg from 'pg';
import { beforeAll, describe, expect, test } from 'vitest';
import { base64 } from '../support/certificates.ts';
import { defer } from '../support/cleanup.ts';
import { moreRounds, simulate } from '../support/fleet.ts';
import { quickRounds, startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { allEvents, register, statusHistory } from './steps.ts';

let database, replicas;

beforeAll(async () => {
  const backend = await startBackend('PostgreSQL');
  database = backend.database;
  const env = { ...backend.env, ...quickRounds, ROLLCALL_RATE_LIMIT: '0' };
  const start = (roles) =>
    startRollcall({
      roles,
      env: { ...env, DATABASE_URL: `${database.url}?application_name=${roles}` },
    });
  [replicas] = await Promise.all([Promise.all(['api', 'api'].map(start)), start('prober')]);
});

const range = (length) => Array.from({ length }, (_, index) => index);
const replica = (turn) => replicas[turn % replicas.length];
const label = (rollcall, name, value, options) =>
  rollcall.api('PATCH', `/v1/clusters/${name}`, { labels: { value } }, options);

async function countSecrets() {
  const [{ count }] = await database.query('select count(*)::int from secrets');
  return count;
}

async function registerNew(name, fields = {}) {
  const cluster = await simulate();
  await register(replica(0), name, cluster.kubeconfig(), fields);
  defer(() => replica(0).api('DELETE', `/v1/clusters/${name}`));
  return cluster;
}

/**
 * Holds every append back, so that the test decides which writers meet. Writers are counted by role,
 * because a late round of a cluster that an earlier test removed also waits for the log.
 */
async function holdTheLog() {
  const client = new pg.Client(database.url);
  await client.connect();
  defer(() => client.end());
  await client.query('begin; lock table log_events in exclusive mode');
  const waiting = (role) =>
    database.query(
      "select pid from pg_stat_activity where wait_event_type = 'Lock' and application_name = $1",
      [role],
    );
  return {
    waitForWriters: async (role, count) =>
      await expect
        .poll(async () => (await waiting(role)).length, { interval: 20 })
        .toBeGreaterThanOrEqual(count),
    release: () => client.query('commit'),
  };
}

/** Sends one request to each replica, and lets neither commit until both have tried to. */
async function race(send) {
  const log = await holdTheLog();
  const responses = Promise.all(replicas.map(send));
  await log.waitForWriters('api', 2);
  await log.release();
  return (await responses).toSorted((a, b) => a.status - b.status);
}

function raceToRegister(...bodies) {
  for (const { name } of bodies) defer(() => replica(0).api('DELETE', `/v1/clusters/${name}`));
  return race((rollcall, index) => rollcall.api('POST', '/v1/clusters', bodies[index]));
}

test('concurrent writers leave no gap, lose no write, and keep time in order', async () => {
  for (const name of ['even', 'odd']) await registerNew(name);
  const written = await Promise.all(
    range(12).map(async (writer) => {
      const name = writer % 2 ? 'odd' : 'even';
      const values = range(20).map((turn) => `${writer}-${turn}`);
      for (const [turn, value] of values.entries()) {
        expect((await label(replica(writer + turn), name, value)).status).toBe(200);
        // A refused write must use up no position.
        const stale = { headers: { 'if-match': '"1"' } };
        expect((await label(replica(turn), name, 'refused', stale)).status).toBe(412);
      }
      return values;
    }),
  );

  const events = await allEvents(replica(0));
  expect(events.map(({ position }) => position)).toEqual(range(events.length).map((n) => n + 1));
  const times = events.map(({ time }) => time);
  expect(times).toEqual(times.toSorted());
  const updates = events.filter(({ type }) => type === 'ClusterUpdated');
  expect(updates.map(({ data }) => data.labels.value).sort()).toEqual(written.flat().sort());
});

test('a watcher that moves between replicas misses and repeats nothing', async () => {
  await registerNew('watched');
  const { position } = (await replica(0).api('GET', '/v1/clusters')).body;
  let writing = true;
  defer(() => (writing = false));
  const writers = range(4).map(async (writer) => {
    for (let turn = 0; writing; turn += 1)
      await label(replica(turn), 'watched', `${writer}-${turn}`);
  });

  const seen = [];
  const resume = (turn) =>
    replica(turn).watch('', {
      headers: { 'last-event-id': String(seen.at(-1)?.position ?? position) },
    });
  for (const turn of range(12)) {
    const watch = await resume(turn);
    await expect.poll(() => watch.events.length, { interval: 10 }).toBeGreaterThan(10);
    await watch.close();
    // The last few count as lost with the connection.
    seen.push(...watch.events.slice(0, -3));
  }
  const last = await resume(0);
  writing = false;
  await Promise.all(writers);

  const log = await allEvents(replica(1), '', position);
  await expect.poll(() => last.events.at(-1)?.position).toBe(log.at(-1).position);
  expect([...seen, ...last.events]).toEqual(log);
});

describe('two replicas at once', () => {
  test('two registrations of one name make one cluster', async () => {
    const secrets = await countSecrets();
    const body = { name: 'twice', kubeconfig: (await simulate()).kubeconfig() };
    const [first, second] = await raceToRegister(body, body);

    expect([first.status, second.status]).toEqual([201, 201]);
    expect(second.body.uid).toBe(first.body.uid);
    expect(await allEvents(replica(0), 'cluster=twice&type=ClusterRegistered')).toHaveLength(1);
    expect(await countSecrets()).toBe(secrets + 1);
    // The stored credential opens: it was not sealed for the uid that lost.
    expect((await replica(0).api('GET', '/v1/clusters/twice/status')).body.connected).toBe(true);
  });

  test('two clusters cannot take one name', async () => {
    const [one, other] = [await simulate(), await simulate()];
    const responses = await raceToRegister(
      { name: 'contested', kubeconfig: one.kubeconfig() },
      { name: 'contested', kubeconfig: other.kubeconfig() },
    );
    expect(responses).toMatchObject([{ status: 201 }, { status: 409 }]);
    const { body } = await replica(0).api('GET', '/v1/clusters/contested');
    expect(body.endpoint).toBe(responses[0].body.endpoint);
  });

  test('one cluster cannot take two names', async () => {
    const kubeconfig = (await simulate()).kubeconfig();
    const responses = await raceToRegister(
      { name: 'one', kubeconfig },
      { name: 'other', kubeconfig },
    );
    expect(responses).toMatchObject([{ status: 201 }, { body: { code: 'duplicate_cluster' } }]);
  });

  test('two new defaults leave one', async () => {
    await raceToRegister(
      { name: 'left', kubeconfig: (await simulate()).kubeconfig(), default: true },
      { name: 'right', kubeconfig: (await simulate()).kubeconfig(), default: true },
    );
    const { clusters } = (await replica(0).api('GET', '/v1/clusters')).body;
    expect(clusters.map((cluster) => cluster.default).sort()).toEqual([false, true]);
  });

  test('of two changes from one revision, one is refused', async () => {
    await registerNew('edited');
    const { etag } = (await replica(0).api('GET', '/v1/clusters/edited')).headers;
    const responses = await race((rollcall, index) =>
      label(rollcall, 'edited', `by-${index}`, { headers: { 'if-match': etag } }),
    );
    expect(responses).toMatchObject([{ status: 200 }, { body: { code: 'stale_revision' } }]);
  });
});

describe('a probe result that waits behind another write', () => {
  /** Commits `write` just before the result of a failed round that would turn Ready False. */
  async function failJustAfter(name, write) {
    const cluster = await registerNew(name, { probe: { failureThreshold: 1 } });
    await registerNew(`${name}-witness`);
    await moreRounds(replica(0), name, 1);

    const log = await holdTheLog();
    const written = write(cluster);
    await log.waitForWriters('api', 1);
    cluster.failNext(1);
    await log.waitForWriters('prober', 1);
    await log.release();
    await written;
    await moreRounds(replica(0), `${name}-witness`, 5);
  }

  test('cannot revive a removed cluster', async () => {
    const secrets = await countSecrets();
    await failJustAfter('removed', () => replica(0).api('DELETE', '/v1/clusters/removed'));

    expect((await replica(1).api('GET', '/v1/clusters/removed')).status).toBe(404);
    expect((await allEvents(replica(1), 'cluster=removed')).at(-1).type).toBe(
      'ClusterDeregistered',
    );
    expect(await countSecrets(), "the witness's alone").toBe(secrets + 1);
  });

  test('cannot judge a new credential', async () => {
    await failJustAfter('rotated', async ({ server, caData, ca }) => {
      const { cert, key } = await ca.issue({ commonName: 'operator' });
      const credential = { server, caData, certData: base64(cert), keyData: base64(key) };
      await register(replica(0), 'rotated', undefined, { static: credential });
    });
    expect(await statusHistory(replica(1), 'rotated')).toEqual(['True']);
  });
});
