// Probers that share 4,000 clusters at default settings, while they join, die and stop.
import { setTimeout as sleep } from 'node:timers/promises';
import { deploy, rareChecks } from './support/deployment.ts';
import { atMost, figure, millisecondsOf } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { until } from './support/outages.ts';
import { INTERVAL_MS, untilWarm } from './support/rounds.ts';
import { socketsTo } from './support/usage.ts';

const SIZE = 4000;

export async function* measure() {
  const fleet = await startFleet(SIZE);
  const { api, start, database } = await deploy(fleet, rareChecks);
  const position = async () => (await api.api('GET', '/v1/audit/head')).body.position;
  const count = async (condition: string) =>
    (await database.query(`select count(*)::int from cluster_health where ${condition}`))[0].count;
  const secondsOf = async (work) => (await millisecondsOf(work)) / 1000;
  const before = await position();

  /** The longest time between two stored rounds of one cluster, since a time. */
  async function longestGap(since: Date) {
    await sleep(INTERVAL_MS + 1500);
    const [{ gap }] = await database.query(
      `select max(gap)::float8 as gap from (
         select ended, extract(epoch from ended - lag(ended) over (partition by id order by ended)) as gap
         from heartbeats, unnest(ids, ages) as round (id, age), lateral (select time - age * interval '1 ms' as ended) as it
       ) as gaps where ended > $1`,
      [since],
    );
    return gap;
  }

  const [first, second] = await Promise.all([start('prober'), start('prober')]);
  yield figure('Cold start of two', await untilWarm(fleet), ' s');
  await sleep(INTERVAL_MS);

  let since = new Date();
  const third = await start('prober');
  const isEven = async () => {
    await sleep(500);
    const { probers } = (await api.api('GET', '/v1/probers')).body;
    return probers.length === 3 && probers.every(({ clusters }) => clusters > 0.98 * (SIZE / 3));
  };
  yield figure(
    'A third joins: time until shares are even',
    await secondsOf(() => until('even shares', isEven)),
    ' s',
  );
  yield atMost('The longest gap between two rounds meanwhile', await longestGap(since), 7.5, ' s');
  const connections = [first, second, third].map(({ pid }) => socketsTo(pid, '127.1.0.1'));
  yield atMost(
    'The most connections of one, over an even share',
    Math.max(...connections) / (SIZE / 3),
    1.15,
    '×',
    connections.join(', '),
  );

  await third.kill();
  const killed = new Date().toISOString();
  const covered = async () => (await sleep(200), await count(`round < '${killed}'`)) === 0;
  yield atMost(
    'It is killed: time until all its clusters are probed',
    await secondsOf(() => until('the others', covered)),
    20,
    ' s',
  );
  await sleep(1000);

  since = new Date();
  yield figure('One of two stops: time until it exits', await secondsOf(second.stop), ' s');
  yield atMost('The longest gap between two rounds meanwhile', await longestGap(since), 7.5, ' s');
  yield atMost('Events appended in all', (await position()) - before, 0, '');
}
