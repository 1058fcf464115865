import { clearBadPaths, forgetPartitionedProbers, recordShardActivity } from '#registry/health';
import { JobQueue, type Metrics, type QueueBackend, repeat } from '#runtime';
import type { Assignment } from './assignment.ts';
import type { ProberParts } from './parts.ts';
import { Results } from './results.ts';
import { Roster } from './roster.ts';
import { choresEveryMs, type ProberJob, shardsOf } from './schedules.ts';
import { forgetGonePeers } from './sharing/forget-peers.ts';
import { Lease } from './sharing/lease.ts';

/** The assignment of a prober with ROLLCALL_PARTITIONS. It works alone, and asks no other prober. */
export function assignPartitions(
  parts: Omit<ProberParts, 'results'>,
  partitions: number[],
  backend: QueueBackend,
  metrics: Metrics,
): Assignment {
  const { registry } = parts;
  const { settings, log, db } = registry;
  const queues = [...new Set(partitions)].map((index) => {
    const label = `probes-${index}-of-${settings.partitionCount}`;
    const queue = new JobQueue<ProberJob>(label, backend, log);
    return { label, queue, shards: shardsOf(index, settings.partitionCount), schedules: [] };
  });
  const share = { shards: queues.flatMap(({ shards }) => shards) };
  const results = new Results(registry, metrics, share, () => true);
  const roster = new Roster({ ...parts, results }, { query: () => ({ share }) });
  const lease = new Lease(registry, share.shards);
  const renewer = repeat('renew lease', lease.renewEveryMs, log, async () => {
    if (!lease.holds) await forgetPartitionedProbers(db);
    await lease.renew();
    // With no prober left that shares the fleet, nobody else would clean up after them.
    if (lease.peers.length === 0 || !lease.peers.every(({ gone }) => gone)) return;
    await clearBadPaths(registry);
    await forgetGonePeers(registry, backend, lease.peers);
  });

  return {
    share,
    roster,
    queues,
    owns: () => true,
    holdsBack: () => false,
    heldSince: () => true,
    async beforeJob(job) {
      if (job.kind === 'chores')
        await recordShardActivity(registry, job.shards, 3 * choresEveryMs(settings));
    },
    async stop() {
      await roster.close();
      await Promise.all([results.stop(), renewer.stop().then(() => lease.release())]);
    },
  };
}
