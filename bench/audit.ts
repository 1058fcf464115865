// A log of 1,000,000 events beside one of 100,000, on 1,000 clusters.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sql } from 'kysely';
import { temporaryFolder } from '../test/support/cleanup.ts';
import { succeed } from '../test/support/processes.ts';
import { builtCommand, cleanEnv } from '../test/support/rollcall.ts';
import { callerOf } from './support/caller.ts';
import { deploy, unprobed } from './support/deployment.ts';
import { atMost, medianMs, millisecondsOf, round } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { append, flips } from './support/seed.ts';
import { memoryMb } from './support/usage.ts';

export async function* measure({ short }) {
  const { api, registry } = await deploy(await startFleet(1000), unprobed);
  const { clusters } = (await api.api('GET', '/v1/clusters')).body;
  const call = callerOf(api.url, api.token);
  const folder = await temporaryFolder('audit');
  const [log, peak] = ['log.jsonl', 'peak'].map((name) => join(folder, name));
  const env = cleanEnv({ ...api.env, ROLLCALL_URL: api.url, ROLLCALL_TOKEN: api.token });

  async function command(...args: string[]) {
    const report = `process.on('exit', () => fs.writeFileSync('${peak}', String(process.resourceUsage().maxRSS)))`;
    const preload = `--import=data:text/javascript,import fs from 'fs'; ${report}`;
    const [node, main] = builtCommand;
    const ms = await millisecondsOf(() => succeed(node, [preload, main, ...args], { env }));
    return { seconds: ms / 1000, mb: Number(await readFile(peak, 'utf8')) / 1000 };
  }

  let position = 0;
  async function at(size: number) {
    for (let turn = 0; position < size; turn += 1) {
      position = (await append(registry, flips(clusters, turn % 2 ? 'True' : 'False'))).at(
        -1,
      ).position;
    }
    await sql`analyze`.execute(registry.db);
    return {
      page: await medianMs(200, () => call('/v1/events?cluster=cluster-500&order=desc&limit=50')),
      asOf: await medianMs(200, () => call(`/v1/clusters/cluster-500?asOf=${position - 5000}`)),
      export: await command('audit', 'export', '--file', log),
      verify: await command('audit', 'verify', log),
      rebuild: await command('admin', 'rebuild'),
      server: memoryMb(api.pid, 'VmHWM'),
    };
  }
  const small = await at(short ? 20_000 : 100_000);
  const large = await at(short ? 200_000 : 1_000_000);
  const grows = (work: string, pick, most: number, unit: string) =>
    atMost(
      work,
      pick(large) / pick(small),
      most,
      '×',
      `${round(pick(small))} to ${round(pick(large))} ${unit}`,
    );

  yield grows("A page of one cluster's history", ({ page }) => page, 2, 'ms');
  yield grows('One cluster as of a position', ({ asOf }) => asOf, 2, 'ms');
  for (const name of ['export', 'verify', 'rebuild']) {
    yield grows(`Time to ${name}`, (run) => run[name].seconds, 11, 's');
    yield grows(`Peak memory to ${name}`, (run) => run[name].mb, 1.5, 'MB');
  }
  yield grows("The server's peak memory", ({ server }) => server, 1.2, 'MB');
}
