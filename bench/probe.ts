// CPU for one round of probing: Rollcall with its servers, then blackbox_exporter, on one fleet.
import { setTimeout as sleep } from 'node:timers/promises';
import { Option, program } from 'commander';
import { withCleanup } from '../test/support/cleanup.ts';
import { scrapeFleet, startBlackboxExporter } from './support/blackbox-exporter.ts';
import { startCpuMeter } from './support/cpu.ts';
import { backends, deployRollcall } from './support/deployment.ts';
import { startFleet } from './support/fleet.ts';
import { positiveInteger, runBenchmark } from './support/run-benchmark.ts';

const { clusters, interval, warmUp, seconds, backend } = program
  .name('npm run bench:probe --')
  .option('--clusters <count>', 'simulated TLS clusters', positiveInteger, 1000)
  .option('--interval <seconds>', 'between rounds of a cluster', positiveInteger, 5)
  .option('--warm-up <seconds>', 'of probing before each measurement', positiveInteger, 30)
  .option('--seconds <seconds>', 'of each measurement', positiveInteger, 60)
  .addOption(
    new Option('--backend <name>', "Rollcall's servers")
      .choices(Object.keys(backends))
      .default('redis'),
  )
  .parse()
  .opts();

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** Rounds are counted where they arrive, at the fleet, so neither side is taken at its word. */
async function measure(name: string, fleet, { pids, countFailures }) {
  console.error(`Measuring ${name}…`);
  await sleep(warmUp * 1000);
  const failedBefore = await countFailures();
  await fleet.takeTraffic();
  const cpuUsed = startCpuMeter(pids);
  await sleep(seconds * 1000);
  const cpu = cpuUsed();
  const traffic = await fleet.takeTraffic();
  const failed = (await countFailures()) - failedBefore;

  const due = Math.max(1, Math.floor(seconds / interval) - 1);
  const neglected = traffic.rounds.filter((rounds) => rounds < due).length;
  if (failed > 0 || neglected > 0) {
    throw new Error(
      `No result for ${name}: ${failed} rounds failed, and ${neglected} clusters had fewer than ` +
        `${due}. Use a quieter machine, fewer --clusters or more --seconds.`,
    );
  }
  const rounds = sum(traffic.rounds);
  return { name, ...traffic, rounds, cpu, msPerRound: sum(Object.values(cpu)) / rounds };
}

function report({ name, rounds, otherRequests, connections, cpu, msPerRound }) {
  const row = (label: string, ms: number) =>
    console.log(`  ${label.padEnd(20)}${ms.toFixed(3)} ms of CPU a round`);
  console.log(
    `\n${name}: ${rounds} rounds, ${otherRequests} other requests, ${connections} new connections`,
  );
  for (const [part, ms] of Object.entries(cpu)) row(part, ms / rounds);
  if (Object.keys(cpu).length > 1) row('in all', msPerRound);
}

await runBenchmark(async () => {
  console.log(`${clusters} clusters, each probed every ${interval} s, for ${seconds} s`);
  const fleet = await startFleet(clusters);

  const rollcall = await withCleanup(async () => {
    console.error('Registering the fleet…');
    const settings = { ROLLCALL_PROBE_INTERVAL: `${interval}s` };
    const deployment = await deployRollcall(fleet, backend, settings);
    return measure(`Rollcall on ${backends[backend]}`, fleet, deployment);
  });

  const peer = await withCleanup(async () => {
    const { url, pid, version } = await startBlackboxExporter(fleet);
    return measure(`blackbox_exporter ${version}`, fleet, {
      pids: { blackbox_exporter: pid },
      countFailures: scrapeFleet(url, fleet, interval * 1000),
    });
  });

  [rollcall, peer].forEach(report);
  const ratio = (peer.msPerRound / rollcall.msPerRound).toFixed(1);
  console.log(`\nblackbox_exporter uses ${ratio} times Rollcall's CPU for a round.`);
  console.log('It is not charged for a Prometheus to schedule its probes and store their results.');
});
