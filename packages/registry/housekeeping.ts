import { LOG_CHANNEL } from '#events';
import { repeat, type Role, type Runtime } from '#runtime';
import { removeExpired } from './clusters/remove-cluster.ts';
import { pruneHeartbeats } from './health/heartbeats.ts';
import { createSweep } from './health/sweep.ts';
import type { Registry } from './registry.ts';
import type { Tables } from './tables.ts';

/** Under a stream of appends, heads are read at most this often. */
const LEAST_POLL_GAP_MS = 10;

/** The timers that every process runs. They need no queue, so they outlive it and the probers. */
export function startHousekeeping(runtime: Runtime<Tables>, registry: Registry): Role {
  const { db, log, clock, settings } = runtime;
  const poll = repeat('poll logs', 1000, log, () => registry.tail.poll());
  runtime.listen(LOG_CHANNEL, () => poll.hurry(LEAST_POLL_GAP_MS));
  const timers = [
    poll,
    repeat('read clock', 10_000, log, () => clock.synchronise(db)),
    repeat('sweep', Math.min(2000, settings.staleAfter / 4), log, createSweep(registry)),
    repeat('remove expired clusters', 2000, log, () => removeExpired(registry)),
    repeat('prune heartbeats', Math.min(60_000, settings.heartbeatRetention / 4), log, () =>
      pruneHeartbeats(registry),
    ),
  ];
  return {
    queues: [],
    stop: async () => void (await Promise.all(timers.map((timer) => timer.stop()))),
  };
}
