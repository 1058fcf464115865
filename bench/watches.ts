// 1,000 open watches beside 10, and a watcher that stops reading.
import { once } from 'node:events';
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { withCleanup } from '../test/support/cleanup.ts';
import { deploy, unprobed } from './support/deployment.ts';
import { atMost, forEach } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { until } from './support/outages.ts';
import { append } from './support/seed.ts';
import { memoryMb } from './support/usage.ts';

const EVENTS = 100;
const STALLED_MB = 200;

export async function* measure() {
  const { api, postgres, registry } = await deploy(await startFleet(1), unprobed);
  const { uid, name: cluster } = (await api.api('GET', '/v1/clusters/cluster-0')).body;
  const update = (note: string) => ({
    type: 'ClusterUpdated',
    cluster,
    uid,
    data: { annotations: { note }, previous: {} },
  });
  await postgres.admin("alter system set log_statement = 'all'");
  await postgres.admin('select pg_reload_conf()');
  const queries = () => postgres.output().match(/LOG: +(execute|statement)/g)?.length ?? 0;

  async function queriesWith(count: number) {
    const watches = [];
    await forEach([...Array(count).keys()], 16, async () => watches.push(await api.watch()));
    const before = queries();
    for (let sent = 0; sent < EVENTS; sent += 1) {
      await Promise.all([append(registry, [update(String(sent))]), sleep(100)]);
    }
    await until('the events', () => watches.every(({ events }) => events.length === EVENTS));
    return queries() - before;
  }
  const few = await withCleanup(() => queriesWith(10));
  const many = await withCleanup(() => queriesWith(1000));
  yield atMost(
    'Database queries with 1,000 watches over 10',
    many / few,
    1.05,
    '×',
    `${many} and ${few}`,
  );

  await postgres.admin('alter system reset log_statement');
  await postgres.admin('select pg_reload_conf()');
  const request = get(`${api.url}/v1/watch`, { headers: { authorization: `Bearer ${api.token}` } });
  const [response] = await once(request, 'response');
  const before = memoryMb(api.pid);
  const megabyte = Array(100).fill(update('x'.repeat(10_000)));
  for (let sent = 0; sent < STALLED_MB; sent += 1) await append(registry, megabyte);
  await sleep(35_000);
  const grown = memoryMb(api.pid) - before;
  const [error] = await once(response.resume(), 'error', { signal: AbortSignal.timeout(30_000) });
  yield atMost(
    `Memory for a watcher that leaves ${STALLED_MB} MB unread`,
    grown,
    STALLED_MB / 4,
    ' MB',
    `then ${error.message}`,
  );
}
