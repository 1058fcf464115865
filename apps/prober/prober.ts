import { Gauge } from 'prom-client';
import type { Registry } from '#registry';
import { deferStaleness, refreshInventory } from '#registry/health';
import { maintainCredential } from '#registry/lifecycle';
import type { Tables } from '#registry/store';
import { repeat, type Role, type Runtime } from '#runtime';
import type { Assignment } from './assignment.ts';
import { BorrowedClient } from './borrowed-client.ts';
import { Canary } from './canary.ts';
import { CheckRunner } from './check-runner.ts';
import { admitTask } from './cluster-dials.ts';
import type { ClusterProber } from './cluster-prober.ts';
import { DialLimiter } from './dial-limiter.ts';
import { assignPartitions } from './partitions.ts';
import { Reconnections } from './reconnections.ts';
import { startScheduler } from './scheduler.ts';
import type { ProberJob } from './schedules.ts';
import { SharedFleet } from './sharing/shared-fleet.ts';
import { TaskRunner } from './task-runner.ts';

const DEFER_EVERY_MS = 5000;

/** Probes this process's share of the clusters, and does their checks and tasks. */
export async function startProber(runtime: Runtime<Tables>, registry: Registry): Promise<Role> {
  const { settings, log, metrics, clock } = runtime;
  const backend = await runtime.queueBackend();
  const limiter = new DialLimiter();
  const canary = settings.canaryUrls && new Canary(settings.canaryUrls);
  const parts = { registry, limiter, reconnections: new Reconnections(), canary };
  const assignment: Assignment = settings.partitions
    ? assignPartitions(parts, settings.partitions, backend, metrics)
    : new SharedFleet(parts, backend, metrics);
  const { roster, queues } = assignment;
  const owned = (): ClusterProber[] =>
    roster.inShards().filter(({ target }) => assignment.owns(target));

  const tasks = [
    new TaskRunner(registry, 'inventory', assignment, (task) =>
      refreshInventory(registry, task, {
        kept: BorrowedClient.from(roster.proberOf(task.cluster)),
        admitDial: (...dial) => admitTask(limiter, ...dial),
      }),
    ),
    // A renewal that waited for the limiter behind a cold start could miss its token's life.
    new TaskRunner(registry, 'credential', assignment, (task) =>
      maintainCredential(registry, task),
    ),
  ];
  const checks = new CheckRunner(registry, assignment, limiter, metrics);

  async function run(job: ProberJob, lateMs: number): Promise<void> {
    const due = clock.now() - lateMs;
    await assignment.beforeJob(job);
    if (job.kind === 'chores') for (const task of tasks) task.claimDue();
    if (job.kind !== 'rounds' && job.kind !== 'checks') return;
    await roster.refresh();
    if (job.kind !== 'rounds') return checks.claimDue(job.shards);
    for (const prober of roster.inShards(job.shards)) {
      if (prober.target.intervalMs === job.intervalMs) prober.startRound(due);
    }
  }

  const scheduler = startScheduler(registry, assignment, checks.everyMs);
  const deferrer = repeat(
    'defer staleness',
    Math.min(DEFER_EVERY_MS, settings.staleAfter / 4),
    log,
    async () => {
      const delayed = owned().filter(
        ({ delayed, target }) => delayed || assignment.holdsBack(target),
      );
      if (delayed.length > 0 && assignment.heldSince(clock.now()))
        await deferStaleness(
          registry,
          delayed.map((prober) => prober.target.id),
        );
    },
  );

  new Gauge({
    name: 'rollcall_prober_clusters',
    help: "Clusters in this prober's share.",
    registers: [metrics],
    collect() {
      this.set(owned().length);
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
  for (const { queue } of queues) queue.work(run);

  return {
    queues: queues.map(({ label, queue }) => ({
      name: label,
      depth: () => queue.depth(),
      close: () => queue.close(),
    })),
    drain: async () => assignment.drain?.(),
    async stop() {
      for (const task of tasks) task.stop();
      await Promise.all([checks.stop(), assignment.stop(), scheduler.stop(), deferrer.stop()]);
    },
  };
}
