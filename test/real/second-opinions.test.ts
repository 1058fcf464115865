import { once } from 'node:events';
import net from 'node:net';
import { expect, test } from 'vitest';
import { startBrowser } from '../support/browser.ts';
import { defer } from '../support/cleanup.ts';
import { moreRounds, newOrg, untilReason } from '../support/fleet.ts';
import { startHop } from '../support/hop.ts';
import { serverModes } from '../support/modes.ts';
import { cutConnections, startSharedFleet } from '../support/probers.ts';
import { subscribe } from '../support/receivers.ts';

const badPathOf = async ({ rollcall }, name) =>
  (await rollcall.api('GET', `/v1/clusters/${name}`)).body.badPath;
const metricsOf = async (process, path = '/metrics') => (await process.api('GET', path)).body;

/** Where a bad route leads, a cluster's port takes connections and never answers. */
async function swallow({ port }) {
  const server = net.createServer((socket) => socket.on('error', () => {}).unref());
  defer(() => void server.close());
  await once(server.listen(port, '127.0.0.2'), 'listening');
}

test.each([
  [serverModes[0], 'Timeout'],
  [serverModes[1], 'ConnectionRefused'],
])(
  'on %s, a cluster with a %s from one prober stays True, and is probed from another location',
  async (mode, reason) => {
    const fleet = await startSharedFleet(3, mode, { ROLLCALL_PROBE_TIMEOUT: '1s' });
    const { rollcall } = fleet;
    const hook = await subscribe(rollcall, 'hook');
    const probers = await Promise.all(['eu', 'eu', 'us'].map((name) => fleet.startProber(name)));
    const inEurope = probers.slice(0, 2);
    await fleet.untilShares(1, 1, 1);
    const [name] = await fleet.namesAt('eu');
    const cluster = fleet.clusters.find((one) => one.name === name);

    if (reason === 'Timeout') await swallow(cluster);
    for (const { dns } of inEurope) await dns.astray(RegExp(name));
    await cutConnections(cluster);
    await expect
      .poll(() => badPathOf(fleet, name))
      .toEqual({
        location: 'eu',
        reason,
        message: expect.any(String),
        since: expect.any(String),
        probedFrom: 'us',
      });
    await moreRounds(rollcall, name);
    expect((await rollcall.cli(['cluster', 'get', name])).stdout).toMatch(
      /^Bad path: +A prober in eu cannot reach it .* probed from us/m,
    );
    expect(await metricsOf(rollcall, '/v1/metrics')).toContain(
      `rollcall_cluster_bad_path{org="default",cluster="${name}",location="eu"} 1`,
    );
    const own = (await Promise.all(inEurope.map((prober) => metricsOf(prober)))).join();
    expect(own).toContain('rollcall_prober_bad_paths{location="eu"} 1');
    expect(own).toMatch(/rollcall_second_opinions_total{outcome="reached"} \d/);

    for (const { dns } of inEurope) await dns.back();
    await expect.poll(() => badPathOf(fleet, name)).toBeUndefined();
    await fleet.untilShares(1, 1, 1);
    expect(await fleet.changes()).toEqual([]);
    expect(hook.taken).toEqual([]);
  },
);

test('a location that loses its clusters is one alert in their org, and shows in the console', async () => {
  const fleet = await startSharedFleet(20);
  const { rollcall } = fleet;
  const hook = await subscribe(rollcall, 'hook');
  const team = await newOrg(rollcall, 'team');
  const america = await fleet.startProber('us');
  await fleet.untilShares(20);
  await Promise.all(fleet.clusters.map(({ name }) => moreRounds(rollcall, name, 1)));
  const heard = () =>
    hook.taken.map(({ json }) =>
      [json.alertaction, json.alertcondition, json.alertlocation].join(),
    );

  // A newcomer with a bad route takes no cluster.
  const europe = await fleet.startProber('eu', {}, (dns) => dns.astray());
  await expect.poll(fleet.probers).toMatchObject([{ clusters: 0, badPaths: 10 }, { clusters: 20 }]);
  await expect.poll(heard).toEqual(['trigger,Probing,eu']);
  await europe.dns.back();
  await fleet.untilShares(10, 10);
  await expect.poll(heard).toEqual(['trigger,Probing,eu', 'resolve,Probing,eu']);

  const lost = await fleet.namesAt('eu');
  await europe.dns.astray();
  await cutConnections(...fleet.clusters.filter(({ name }) => lost.includes(name)));
  await fleet.untilShares(0, 20);
  await expect
    .poll(heard)
    .toEqual(['trigger,Probing,eu', 'resolve,Probing,eu', 'trigger,Probing,eu']);
  expect((await rollcall.cli(['alerts'])).stdout).toMatch(
    /^location\/eu +Probing .*LocationDegraded/m,
  );
  expect((await team.api('GET', '/v1/alerts')).body.alerts).toEqual([]);
  expect(await fleet.changes()).toEqual([]);

  const { page, errors } = await (await startBrowser())(`${rollcall.url}/#token=${rollcall.token}`);
  const sees = () => expect.poll(() => page.locator('main').innerText());
  await sees().toContain('Cannot probe: from eu');
  await page.getByRole('link', { name: 'Probers' }).click();
  await sees().toMatch(
    /eu\s+Shares the fleet\s+0\s+0%\s+10[^]*us\s+Shares the fleet\s+20\s+100%\s+None/,
  );
  await page.getByRole('link', { name: 'Alerts' }).click();
  await sees().toContain('Probers in eu');
  await page.goto(`${rollcall.url}/#/clusters/${lost[0]}`);
  await sees().toMatch(
    /Bad path. A prober in eu cannot reach it \(ConnectionRefused.*probed from us/,
  );
  expect(errors).toEqual([]);

  // The prober that stands in still finds a real outage.
  await fleet.clusters.find(({ name }) => name === lost[0]).stop();
  await untilReason(rollcall, lost[0], 'ConnectionRefused');
  expect(await fleet.changes()).toEqual([`${lost[0]} ConnectionRefused`]);

  // The alert outlasts a restart that mends nothing, and ends when probers no longer share.
  const replacement = await fleet.startProber('eu', {}, (dns) => dns.astray());
  await expect.poll(fleet.probers).toHaveLength(3);
  await europe.stop();
  await expect.poll(fleet.probers).toMatchObject([{ clusters: 0, badPaths: 10 }, { clusters: 20 }]);
  expect(heard().filter((line) => line.endsWith('eu'))).toHaveLength(3);
  await fleet.startProber('us', { ROLLCALL_PARTITIONS: '0' });
  await Promise.all([replacement.stop(), america.stop()]);
  await expect.poll(() => heard().at(-1)).toBe('resolve,Probing,eu');
  expect(await badPathOf(fleet, lost[1])).toBeUndefined();
});

test('the first opinion stands if the second agrees or is late, and a late one still counts', async () => {
  const fleet = await startSharedFleet(4);
  const { rollcall } = fleet;
  const [europe, america] = await Promise.all(['eu', 'us'].map((name) => fleet.startProber(name)));
  await fleet.untilShares(2, 2);
  const names = await fleet.namesAt('eu');
  const [down, hidden] = fleet.clusters.filter(({ name }) => names.includes(name));

  await down.stop();
  await untilReason(rollcall, down.name, 'ConnectionRefused');
  expect(await metricsOf(europe)).toContain('rollcall_second_opinions_total{outcome="failed"} 1');
  expect(await badPathOf(fleet, down.name)).toBeUndefined();

  await europe.dns.astray();
  america.signal('SIGSTOP');
  await cutConnections(hidden);
  await untilReason(rollcall, hidden.name, 'ConnectionRefused');
  america.signal('SIGCONT');
  expect(await metricsOf(europe)).toContain('rollcall_second_opinions_total{outcome="late"} 1');
  await untilReason(rollcall, hidden.name, 'Healthy');
  expect(await badPathOf(fleet, hidden.name)).toMatchObject({ location: 'eu', probedFrom: 'us' });
});

test('a newcomer has no bad path to clusters that died since their last round', async () => {
  const fleet = await startSharedFleet(2, undefined, { ROLLCALL_PROBE_INTERVAL: '1h' });
  await fleet.database.query("update cluster_health set round = now() - interval '1 minute'");
  const registered = new Date().toISOString();
  await fleet.startProber('us');
  const probed = `select from cluster_health where round > '${registered}' and round >= placed_at`;
  await expect.poll(() => fleet.database.query(probed)).toHaveLength(2);

  for (const cluster of fleet.clusters) cluster.setFault('readyz-failing');
  const rounds = () =>
    fleet.clusters.flatMap(({ requests }) => requests).filter(({ path }) => path === '/readyz')
      .length;
  const before = rounds();
  await fleet.startProber('eu');
  await expect.poll(rounds).toBeGreaterThanOrEqual(before + 5);
  expect((await fleet.probers()).map(({ badPaths }) => badPaths)).toEqual([0, 0]);
});

test('a cluster that is down is tried from elsewhere again, and a prober with a bad path is asked as a last resort', async () => {
  const fleet = await startSharedFleet(2, undefined, { ROLLCALL_STALE_AFTER: '9s' });
  const { rollcall } = fleet;
  const [europe, america] = await Promise.all(['eu', 'us'].map((name) => fleet.startProber(name)));
  await fleet.untilShares(1, 1);
  const [name] = await fleet.namesAt('eu');
  const cluster = fleet.clusters.find((one) => one.name === name);
  await rollcall.api('PATCH', `/v1/clusters/${name}`, { probe: { failureThreshold: 1 } });

  await cluster.stop();
  await untilReason(rollcall, name, 'ConnectionRefused');
  await europe.dns.astray(RegExp(name));
  await cluster.start();
  await untilReason(rollcall, name, 'Healthy');

  await america.dns.astray(RegExp(name));
  await europe.dns.back();
  // Only the open connection fails, so there is no moment at which nobody could reach it.
  cluster.setFault(({ socket }) => (cluster.setFault(undefined), socket.destroy()));
  await expect.poll(() => fleet.namesAt('eu')).toContain(name);
  await moreRounds(rollcall, name);
  expect(await fleet.changes()).toEqual([`${name} ConnectionRefused`, `${name} Healthy`]);
});

test.each(['queue', 'reset'])(
  'an owner that has one of the clusters behind a hop that %ss waits for the prober that sees the crowd',
  async (excess) => {
    const narrow = await startHop();
    const links = {};
    let behindNarrow = [];
    async function route(name, port) {
      const narrowPort = await narrow.route(port);
      links[name] = await startHop();
      return links[name].route(() => (behindNarrow.includes(name) ? narrowPort : port));
    }
    const fleet = await startSharedFleet(32, undefined, { ROLLCALL_PROBE_TIMEOUT: '2s' }, route);
    await Promise.all(['eu', 'us'].map((name) => fleet.startProber(name)));
    await fleet.untilShares(16, 16);
    const [crowd, [lone]] = await Promise.all(['eu', 'us'].map(fleet.namesAt));
    behindNarrow = [...crowd, lone];
    await moreRounds(fleet.rollcall, lone);

    narrow.set({ perSecond: 2, excess });
    for (const name of crowd) links[name].dropConnections();
    await expect.poll(() => narrow.connections).toBeGreaterThanOrEqual(crowd.length);
    links[lone].dropConnections();
    const heartbeats = `/v1/clusters/${lone}/heartbeats?since=${new Date(Date.now() + 100).toISOString()}`;
    await expect
      .poll(async () => (await fleet.rollcall.api('GET', heartbeats)).body.heartbeats)
      .toContainEqual(expect.objectContaining({ ok: true }));
    expect(await fleet.changes()).toEqual([]);
  },
);
