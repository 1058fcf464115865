import { setFlagsFromString } from 'node:v8';
import { Gauge } from 'prom-client';
import type { Registry } from '#registry';
import { recordShardActivity, refreshInventory, deferStaleness } from '#registry/health';
import { maintainCredential } from '#registry/lifecycle';
import type { Tables } from '#registry/store';
import { JobQueue, repeat, type Role, type Runtime } from '#runtime';
import { BorrowedClient } from './borrowed-client.ts';
import { Canary } from './canary.ts';
import { CheckRunner } from './check-runner.ts';
import { admitTask } from './cluster-dials.ts';
import { DialLimiter } from './dial-limiter.ts';
import { Reconnections } from './reconnections.ts';
import { Results } from './results.ts';
import { Roster } from './roster.ts';
import { type ProberJob, roundSchedules, shardsOf } from './schedules.ts';
import { TaskRunner } from './task-runner.ts';

const RECONCILE_MS = 5000;
const RECONCILE_AFTER_CHANGE_MS = 200;
const DEFER_EVERY_MS = 5000;

/** Probes the clusters of this process's partitions, and does their checks and tasks. */
export async function startProber(runtime: Runtime<Tables>, registry: Registry): Promise<Role> {
  const { settings, log, metrics, clock } = runtime;
  const { partitionCount, probeInterval, inventoryInterval } = settings;
  // Left alone, V8 lets a large heap double between collections, which is 30 KB for each cluster.
  setFlagsFromString('--heap-growing-percent=20');
  const backend = await runtime.queueBackend();
  const partitions = [...new Set(settings.partitions ?? Array(partitionCount).keys())].map(
    (index) => ({
      shards: shardsOf(index, partitionCount),
      queue: new JobQueue<ProberJob>(`probes-${index}-of-${partitionCount}`, backend, log),
    }),
  );
  const shards = partitions.flatMap((partition) => partition.shards);

  const limiter = new DialLimiter();
  const reconnections = new Reconnections();
  const results = new Results(registry, metrics);
  const canary = settings.canaryUrls && new Canary(settings.canaryUrls);
  const roster = new Roster({ registry, limiter, reconnections, results, canary }, shards);
  const tasks = [
    new TaskRunner(registry, 'inventory', shards, (task) =>
      refreshInventory(registry, task, {
        kept: BorrowedClient.from(roster.proberOf(task.cluster)),
        admitDial: (...dial) => admitTask(limiter, ...dial),
      }),
    ),
    // A renewal that waited for the limiter behind a cold start could miss its token's life.
    new TaskRunner(registry, 'credential', shards, (task) => maintainCredential(registry, task)),
  ];
  const checks = new CheckRunner(registry, roster, limiter, metrics);

  async function run(job: ProberJob, lateMs: number): Promise<void> {
    if (job.kind === 'chores') {
      for (const task of tasks) task.claimDue();
      return recordShardActivity(registry, job.shards, 3 * every);
    }
    const due = clock.now() - lateMs;
    await roster.refresh();
    if (job.kind !== 'rounds') return checks.claimDue(job.shards);
    for (const prober of roster.inShards(job.shards)) {
      if (prober.target.intervalMs === job.intervalMs) prober.startRound(due);
    }
  }

  const every = Math.min(RECONCILE_MS, Math.max(250, Math.min(probeInterval, inventoryInterval)));
  const reconciler = repeat('schedule rounds', RECONCILE_MS, log, async () => {
    await roster.refresh();
    for (const { queue, shards } of partitions) {
      const targets = roster.inShards(shards).map((prober) => prober.target);
      await queue.schedule([
        { id: 'chores', every, offset: 1, data: { kind: 'chores', shards } },
        { id: 'checks', every: checks.everyMs, offset: 1, data: { kind: 'checks', shards } },
        ...roundSchedules(shards, targets),
      ]);
    }
  });
  registry.tail.onMove(() => reconciler.hurry(RECONCILE_AFTER_CHANGE_MS));

  const deferrer = repeat(
    'defer staleness',
    Math.min(DEFER_EVERY_MS, settings.staleAfter / 4),
    log,
    async () => {
      const delayed = roster.inShards().filter((prober) => prober.delayed);
      if (delayed.length > 0)
        await deferStaleness(
          registry,
          delayed.map((prober) => prober.target.id),
        );
    },
  );

  new Gauge({
    name: 'rollcall_prober_clusters',
    help: "Clusters in this prober's partitions.",
    registers: [metrics],
    collect() {
      this.set(roster.inShards().length);
    },
  });
  new Gauge({
    name: 'rollcall_prober_dials_waiting',
    help: 'New connections that wait for their turn, so as not to fill the path to the clusters.',
    registers: [metrics],
    collect() {
      this.set(limiter.waiting);
    },
  });
  for (const { queue } of partitions) queue.work(run);

  return {
    queues: partitions.map(({ queue }) => queue),
    async stop() {
      for (const task of tasks) task.stop();
      await Promise.all([checks.stop(), roster.close().then(() => results.stop())]);
      await Promise.all([reconciler.stop(), deferrer.stop()]);
    },
  };
}
