// CPU for one round on 1,000 clusters: Rollcall with its servers, blackbox_exporter, and the floor.
import { fork } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { defer, withCleanup } from '../test/support/cleanup.ts';
import { scrapeFleet, startBlackboxExporter } from './support/blackbox-exporter.ts';
import { deploy, rareChecks } from './support/deployment.ts';
import { atLeast, figure, round } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { followRounds, INTERVAL_MS, meterRounds, untilWarm } from './support/rounds.ts';

export async function* measure({ short }) {
  const [warmUpMs, seconds] = short ? [10_000, 20] : [60_000, 60];
  const fleet = await startFleet(1000);

  const rollcall = await withCleanup(async () => {
    const { api, start, postgres, redis } = await deploy(fleet, rareChecks);
    await api.stop();
    const server = await start('api,prober,notifier,bridge');
    await untilWarm(fleet);
    await sleep(warmUpMs);
    const rounds = await followRounds(server);
    const pids = { Rollcall: server.pid, PostgreSQL: postgres.pid, Redis: redis.pid };
    const cost = await meterRounds(fleet, pids, seconds);
    if ((await rounds()).failed > 0) throw new Error("Some of Rollcall's rounds failed.");
    return cost;
  });
  yield figure("Rollcall's CPU for a round", rollcall.ms, ' ms', rollcall.parts);

  const peer = await withCleanup(async () => {
    const { url, pid, version } = await startBlackboxExporter(fleet);
    const countFailures = scrapeFleet(url, fleet, INTERVAL_MS);
    await sleep(2 * INTERVAL_MS);
    const { ms } = await meterRounds(fleet, { pid }, seconds / 2);
    if (countFailures() > 0) throw new Error("Some of blackbox_exporter's probes failed.");
    return { ms, version };
  });
  yield atLeast(
    `blackbox_exporter ${peer.version} over Rollcall`,
    peer.ms / rollcall.ms,
    20,
    '×',
    `${round(peer.ms)} ms`,
  );

  const bare = fork(new URL('support/bare-prober.ts', import.meta.url));
  defer(() => bare.kill('SIGKILL'));
  bare.send({ ...fleet, intervalMs: INTERVAL_MS });
  await untilWarm(fleet);
  const floor = await meterRounds(fleet, { pid: bare.pid }, seconds / 2);
  yield figure(
    'Rollcall over a bare request on a kept connection',
    rollcall.ms / floor.ms,
    '×',
    `${round(floor.ms)} ms`,
  );
}
