import pg from 'pg';
import { expect, test } from 'vitest';
import { defer } from '../support/cleanup.ts';
import { eventsOf, newOrg, newToken } from '../support/fleet.ts';
import { callRaw, relaying } from '../support/gateway.ts';
import { startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';

const PODS = '/api/v1/pods';

test("an org's first reads share transactions, and its held log or its error delays no other org", async () => {
  const { env, database } = await startBackend('PostgreSQL');
  const start = () =>
    startRollcall({ roles: 'api', env: { ...env, ROLLCALL_MAX_GATEWAY_STREAMS: '30' } });
  const [rollcall, replica] = await Promise.all([start(), start()]);
  const [held, free] = [await newOrg(rollcall, 'held'), await newOrg(rollcall, 'free')];
  const other = await relaying(free, 'prod', { org: 'free' });
  const [clusters, tokens] = [[], []];
  for (const name of 'abcdef') clusters.push(await relaying(held, name, { org: 'held' }));
  for (const name of 'vwxyz')
    tokens.push(await newToken(held, name, 'viewer', { gateway: 'read' }));
  const status = async (caller, cluster, method = 'GET') =>
    (await callRaw(caller, cluster.at(PODS), { method })).status;
  const readAll = ({ url }) =>
    tokens.flatMap(({ token }) => clusters.map((cluster) => status({ url, token }, cluster)));

  const holder = new pg.Client(database.url);
  await holder.connect();
  defer(() => holder.end());
  await holder.query("begin; select from log_heads where org = 'held' for update");
  const reads = [...readAll(rollcall), status(tokens[0], clusters[0])];
  // One more than the limit, so that the refusal shows that the others are all waiting.
  expect(await Promise.race(reads)).toBe(429);
  expect([await status(free, other), await status(free, other, 'DELETE')]).toEqual([200, 200]);
  expect(clusters.flatMap(({ relayed }) => relayed)).toEqual([]);
  await holder.query('rollback');
  expect((await Promise.all(reads)).filter((code) => code === 200)).toHaveLength(30);

  const [{ transactions }] = await database.query(
    "select count(distinct xmin::text)::int as transactions from log_events where org = 'held' and topic = 'read'",
  );
  expect(transactions).toBeLessThanOrEqual(2);
  await Promise.all(readAll(replica));
  const events = await eventsOf(held, 'type=ClusterAccessed');
  expect(events).toHaveLength(30);
  expect(new Set(events.map(({ actor, cluster }) => `${actor} ${cluster}`)).size).toBe(30);
  const { stdout: input } = await held.cli(['audit', 'export']);
  expect((await held.cli(['audit', 'verify', '-'], { input })).code).toBe(0);

  await database.query("alter table log_events add check (org <> 'held') not valid");
  const writes = Array.from({ length: 10 }, () => [
    status(held, clusters[0], 'DELETE'),
    status(free, other, 'DELETE'),
  ]);
  expect(await Promise.all(writes.flat())).toEqual(Array(10).fill([500, 200]).flat());
});
