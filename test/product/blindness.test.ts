import { expect, test } from 'vitest';
import { createCa } from '../support/certificates.ts';
import { startDns } from '../support/dns.ts';
import { enrol, moreRounds, simulate, untilReason } from '../support/fleet.ts';
import { quickRounds } from '../support/modes.ts';
import { deliveriesOf, startReceiver, subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

const names = ['a', 'b', 'c'];
const untilAll = (rollcall, reason) =>
  Promise.all(names.map((name) => untilReason(rollcall, name, reason)));

async function expectOneAlertAndNoOutage(rollcall, hook) {
  await untilAll(rollcall, 'Healthy');
  await expect
    .poll(() => hook.taken.map(({ json }) => `${json.alertaction} ${json.alertcondition}`))
    .toEqual(['trigger Probing', 'resolve Probing']);
  for (const uptime of (await rollcall.api('GET', '/v1/uptime')).body.clusters) {
    expect(uptime).toMatchObject({ uptime: 1, outages: [] });
    expect(uptime.unknownSeconds).toBeGreaterThan(0);
  }
}

test('losing the uplink is one alert and no outage, and a real outage is still one', async () => {
  const canary = await startReceiver();
  const env = { ROLLCALL_CANARY_URLS: canary.url, ROLLCALL_DELIVERY_RETENTION: '2s' };
  const rollcall = await startRollcall({ env: { ...quickRounds, ...env } });
  const clusters = await Promise.all(names.map((name) => enrol(rollcall, name)));
  const hook = await subscribe(rollcall, 'hook');

  await Promise.all([canary, ...clusters].map((server) => server.stop()));
  await untilAll(rollcall, 'ProberOffline');
  expect((await rollcall.api('GET', '/v1/alerts')).body.alerts).toMatchObject([
    { cluster: null, condition: 'Probing', reason: 'ProberOffline' },
  ]);
  await Promise.all([...clusters, canary].map((server) => server.start()));
  await expectOneAlertAndNoOutage(rollcall, hook);

  await expect.poll(() => deliveriesOf(rollcall, 'hook')).toEqual([]);
  await clusters[0].stop();
  await expect.poll(() => hook.alerts().slice(2)).toEqual(['trigger a']);
});

test('losing every prober is one alert and no outage', async () => {
  const env = { ROLLCALL_STALE_AFTER: '3s', ROLLCALL_PROBE_TIMEOUT: '2s' };
  const rollcall = await startRollcall({ env: { ...quickRounds, ...env } });
  await Promise.all(names.map((name) => enrol(rollcall, name)));
  const hook = await subscribe(rollcall, 'hook');

  await rollcall.restart({ ROLLCALL_ROLES: 'api,notifier' });
  await untilAll(rollcall, 'HeartbeatStale');
  await expect.poll(() => hook.taken).toHaveLength(1);
  await rollcall.restart({ ROLLCALL_ROLES: undefined });
  await expectOneAlertAndNoOutage(rollcall, hook);
});

/** Registers a simulated cluster for each name, at the host NAME.test. */
const enrolByName = (rollcall) =>
  Promise.all(
    names.map(async (name) => {
      const ca = await createCa();
      const serverCertificate = await ca.issue({ commonName: name, hosts: [`${name}.test`] });
      const cluster = await simulate({ ca, serverCertificate });
      const { port, caData, token } = cluster;
      const server = `https://${name}.test:${port}`;
      const body = { name, static: { server, caData, token } };
      expect((await rollcall.api('POST', '/v1/clusters', body)).status).toBe(201);
      await moreRounds(rollcall, name, 2);
      return cluster;
    }),
  );

const dropConnections = (clusters) =>
  Promise.all(clusters.map((cluster) => cluster.stop().then(cluster.start)));

test.each([
  ['fails', 'no canary'],
  ['is silent', 'a canary that answers'],
])('DNS that %s is one alert and no outage, with %s', async (how, canaries) => {
  const dns = await startDns();
  const canary = canaries === 'no canary' ? undefined : await startReceiver();
  const env = {
    ROLLCALL_CANARY_URLS: canary?.url,
    ROLLCALL_STALE_AFTER: '3s',
    ROLLCALL_PROBE_TIMEOUT: '2s',
  };
  const rollcall = await startRollcall({ env: { ...quickRounds, ...env, ...dns.env } });
  const clusters = await enrolByName(rollcall);
  const hook = await subscribe(rollcall, 'hook');

  await dns.away(how === 'fails' ? 'failing' : 'silent');
  await dropConnections(clusters);
  expect((await untilAll(rollcall, 'ProberOffline'))[0].message).toContain('DNS');
  await dns.back();
  await expectOneAlertAndNoOutage(rollcall, hook);
});
