// From the start of an outage to the webhook's arrival, at default settings, on 1,000 clusters.
// Two probers share them, so each outage gets a second opinion.
import { deploy } from './support/deployment.ts';
import { atMost, percentile } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { stageOutages } from './support/outages.ts';
import { INTERVAL_MS, untilWarm } from './support/rounds.ts';

export async function* measure() {
  const fleet = await startFleet(1000);
  const { api, start } = await deploy(fleet);
  await Promise.all([start('prober'), start('prober'), start('notifier')]);
  const outage = await stageOutages(api, fleet);
  await untilWarm(fleet);

  const some = fleet.clusters.slice(0, 200);
  const p99 = async (...what) => percentile(await outage(...what), 0.99);
  yield atMost(
    'A cluster refuses, p99 of 200',
    await p99(some, 'refusing', 3 * INTERVAL_MS),
    8,
    ' s',
  );
  yield atMost(
    'A cluster goes silent, p99 of 200',
    await p99(some, 'silent', 3 * INTERVAL_MS),
    21,
    ' s',
  );
  yield atMost('1,000 refuse at once, p99', await p99(fleet.clusters, 'refusing'), 15, ' s');
}
