// A month's report on 10,000 clusters with 10 outages each, under a maintenance window.
import { sql } from 'kysely';
import { deploy, unprobed } from './support/deployment.ts';
import { atMost, medianMs } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { append, flips } from './support/seed.ts';

const OUTAGES = 10;
const BATCH = 1000;

export async function* measure({ short }) {
  const { api, registry } = await deploy(await startFleet(short ? 2000 : 10_000), unprobed);
  const { clusters } = (await api.api('GET', '/v1/clusters')).body;
  // The log's times cannot be set back, so the window recurs often enough to fall among the outages.
  const schedule = { cron: '* * * * *', duration: '10s', timeZone: 'Europe/Berlin' };
  await api.api('POST', '/v1/silences', {
    selector: 'env=prod',
    schedule,
    maintenance: true,
    comment: 'patching',
  });
  for (let turn = 0; turn < 2 * OUTAGES; turn += 1) {
    for (let start = 0; start < clusters.length; start += BATCH)
      await append(
        registry,
        flips(clusters.slice(start, start + BATCH), turn % 2 ? 'True' : 'False'),
      );
  }
  await sql`analyze`.execute(registry.db);

  const month = await medianMs(3, async () => {
    const { code, stdout, stderr } = await api.cli(['uptime', '--group-by', 'team', '-o', 'csv']);
    if (code !== 0 || !stdout.includes(`platform,${clusters.length},`))
      throw new Error(stderr + stdout);
  });
  yield atMost('30 days by team, as CSV from the command line', month / 1000, 5, ' s');
  const daily = await medianMs(3, async () => {
    const { body } = await api.api('GET', '/v1/uptime?groupBy=team&daily=true');
    if (body.clusters.at(-1).outages.length !== OUTAGES) throw new Error('Outages are missing.');
  });
  yield atMost("The same with each cluster's days, as the console asks", daily / 1000, 5, ' s');
}
