import { expect, test } from 'vitest';
import { loadTargets, rebalance, recordRounds } from '#registry/health';
import { openBeside } from '../support/beside.ts';
import { moreRounds, newToken, problem, roundsOf } from '../support/fleet.ts';
import { startFloatingAddress } from '../support/floating-address.ts';
import { serverModes } from '../support/modes.ts';
import { startSharedFleet } from '../support/probers.ts';
import { freePort } from '../support/processes.ts';

const shortLease = { ROLLCALL_STALE_AFTER: '9s' };

const allProbed = ({ rollcall, clusters }, rounds = 1) =>
  Promise.all(clusters.map(({ name }) => moreRounds(rollcall, name, rounds)));

const untilOneConnectionEach = ({ clusters }) =>
  expect.poll(() => clusters.filter((one) => one.openConnections !== 1).length).toBe(0);

test.each(serverModes)(
  'probers on %s share evenly, and join and leave with no round missed',
  async (mode) => {
    const fleet = await startSharedFleet(30, mode, { ROLLCALL_PROBE_INTERVAL: '2s' });
    const first = await fleet.startProber('a');
    await fleet.untilShares(30);
    await allProbed(fleet);
    const since = Date.now();

    await fleet.startProber('b');
    await fleet.untilShares(15, 15);
    const before = await Promise.all(['a', 'b'].map(fleet.namesAt));
    await fleet.startProber('c');
    await fleet.untilShares(10, 10, 10);
    await untilOneConnectionEach(fleet);
    // Only the newcomer's share has moved.
    expect(before[0]).toEqual(expect.arrayContaining(await fleet.namesAt('a')));
    expect(before[1]).toEqual(expect.arrayContaining(await fleet.namesAt('b')));

    expect(await first.stop()).toBe(0);
    expect((await fleet.probers()).map(({ clusters }) => clusters)).toEqual([15, 15]);
    await allProbed(fleet);
    await untilOneConnectionEach(fleet);
    for (const { name } of fleet.clusters) {
      const times = (await roundsOf(fleet.rollcall, name)).map(({ time }) => Date.parse(time));
      const gaps = times
        .slice(1)
        .flatMap((time, index) => (time > since ? times[index] - time : []));
      // A missed round would leave two intervals between its neighbours.
      expect(Math.max(...gaps), name).toBeLessThan(3800);
    }
    expect(await fleet.changes()).toEqual([]);

    await Promise.all(['late-0', 'late-1'].map((name) => fleet.add(name)));
    await fleet.untilShares(16, 16);
    await expect.poll(() => fleet.database.query('select id from probers')).toHaveLength(2);
    if (fleet.redis) {
      const keys = await fleet.redis.command('KEYS', 'bull:probes-*:meta');
      expect(keys.trim().split('\n')).toHaveLength(2);
    }
  },
);

test('the clusters of a prober that is frozen or killed pass to the other, with no event', async () => {
  const fleet = await startSharedFleet(10, undefined, shortLease);
  const [one, other] = await Promise.all(['a', 'b'].map((name) => fleet.startProber(name)));
  await fleet.untilShares(5, 5);
  const [frozen] = await fleet.probers();

  one.signal('SIGSTOP');
  await fleet.untilShares(10);
  await allProbed(fleet);

  // Whatever it still has in hand when it wakes is refused, even for a cluster that is still its own.
  const registry = await openBeside(fleet.rollcall);
  const [target] = await loadTargets(registry, 'default', { names: ['c-0'] });
  const failures = [1, 2, 3].map((second) => {
    const started = Date.now() + second * 1000;
    return { target, started, ended: started, reason: 'Timeout', message: '' };
  });
  await fleet.database.query(
    `update cluster_health set prober = '${frozen.id}' where id = ${target.id}`,
  );
  await recordRounds(registry, failures, { prober: frozen.id });
  await fleet.database.query(
    `update cluster_health set prober = '${target.prober}' where id = ${target.id} and prober = '${frozen.id}'`,
  );
  expect((await roundsOf(fleet.rollcall, 'c-0')).filter(({ ok }) => !ok)).toEqual([]);

  one.signal('SIGCONT');
  await fleet.untilShares(5, 5);
  expect((await fleet.probers())[0].since > frozen.since).toBe(true);

  await other.kill();
  await fleet.untilShares(10);
  await allProbed(fleet);
  expect(await fleet.changes()).toEqual([]);
});

test('probers keep their shares through an outage of the queue, and one that loses it alone gives its share up', async () => {
  const fleet = await startSharedFleet(10, undefined, shortLease);
  const address = await startFloatingAddress(fleet.redis.port);
  await fleet.startProber('a');
  await fleet.startProber('b', { REDIS_URL: `redis://127.0.0.1:${address.port}` });
  await fleet.untilShares(5, 5);
  const before = await fleet.namesAt('a');

  fleet.redis.signal('SIGSTOP');
  await fleet.untilShares();
  fleet.redis.signal('SIGCONT');
  await fleet.untilShares(5, 5);
  await allProbed(fleet);
  expect(await fleet.namesAt('a')).toEqual(before);

  address.target = await freePort();
  await fleet.redis.command('CLIENT', 'KILL', 'TYPE', 'normal');
  await fleet.untilShares(10);
  await allProbed(fleet);
});

test('partitions keep their clusters, and only the operator sees the probers', async () => {
  const fleet = await startSharedFleet(12, undefined, { ROLLCALL_PARTITION_COUNT: '2' });
  await fleet.startProber('eu-west', { ROLLCALL_PARTITIONS: '1' });
  const odd = await fleet.database.query(
    'select name from clusters join cluster_health using (uid) where shard % 2 = 1',
  );
  await Promise.all(odd.map(({ name }) => moreRounds(fleet.rollcall, name)));
  const connected = fleet.clusters.filter(({ openConnections }) => openConnections > 0);
  expect(connected.map(({ name }) => name).sort()).toEqual(odd.map(({ name }) => name).sort());
  expect(await fleet.probers()).toEqual([
    {
      id: expect.any(String),
      location: 'eu-west',
      clusters: odd.length,
      since: expect.stringMatching(/Z$/),
      badPaths: 0,
      state: 'partitioned',
    },
  ]);
  const { stdout } = await fleet.rollcall.cli(['probers']);
  expect(stdout).toMatch(RegExp(`^\\S+ +eu-west +partitioned +${odd.length} +0 +\\w+$`, 'm'));
  const admin = await newToken(fleet.rollcall, 'admin', 'admin');
  expect(await admin.api('GET', '/v1/probers')).toMatchObject(problem(403, 'forbidden'));
});

test('hand-overs that end while the shares are counted cause no move', async () => {
  const { rollcall, database } = await startSharedFleet(30);
  // Each has ten, and `a` is leaving: five of its clusters are on their way to each of the others.
  await database.query(
    `update cluster_health set prober = (array['a', 'b', 'c'])[id % 3 + 1],
       successor = case id % 6 when 0 then 'b' when 3 then 'c' end`,
  );
  const endingHandOvers = {
    transformQuery: ({ node }) => node,
    async transformResult({ result }) {
      await database.query(
        `update cluster_health set prober = 'b', successor = null where successor = 'b'`,
      );
      return result;
    },
  };
  const { db } = await openBeside(rollcall);
  const probers = ['a', 'b', 'c'].map((id) => ({ id, location: null, leaving: id === 'a' }));

  await rebalance(db.withPlugin(endingHandOvers), probers);

  expect(
    await database.query(
      `select coalesce(successor, prober) as home, count(*)::int from cluster_health group by 1 order by 1`,
    ),
  ).toEqual([
    { home: 'b', count: 15 },
    { home: 'c', count: 15 },
  ]);
});
