// The floor: one kept connection per cluster, one request per interval, and nothing recorded.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'undici';

const [{ clusters, token, caCert, intervalMs }] = await once(process, 'message');
const headers = { authorization: `Bearer ${token}` };
const clients = clusters.map(
  ({ server }) => new Client(server, { connect: { ca: caCert }, keepAliveTimeout: 600_000 }),
);
const ask = async (client) =>
  (await client.request({ method: 'GET', path: '/readyz', headers })).body.text();

for (const client of clients) await ask(client);
const SLOTS = 24;
for (let slot = 0, due = performance.now(); ; slot = (slot + 1) % SLOTS) {
  for (let at = slot; at < clients.length; at += SLOTS) void ask(clients[at]);
  await sleep(Math.max(0, (due += intervalMs / SLOTS) - performance.now()));
}
