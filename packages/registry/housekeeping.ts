import { LOG_CHANNEL } from '#events';
import { repeat, type Role, type Runtime } from '#runtime';
import { createSourceReview } from './bridge/source-conditions.ts';
import type { WithUnrecorded } from './clusters/unrecorded.ts';
import { pruneHeartbeats } from './health/heartbeats.ts';
import { createSweep } from './health/sweep.ts';
import { orgsWithExpired, removeExpired } from './lifecycle/remove-cluster.ts';
import { createRunRecorder } from './reports/process-runs.ts';
import { OrgWorker } from './store/org-worker.ts';
import type { Store, WithLogging, WithSettings } from './store/parts.ts';
import type { Tables } from './store/tables.ts';

/** Under a stream of appends, heads are read at most this often. */
const LEAST_POLL_GAP_MS = 10;

/** The timers that every process runs. They need no queue, so they outlive it and the probers. */
export function startHousekeeping(
  runtime: Runtime<Tables>,
  parts: Store & WithSettings & WithLogging & WithUnrecorded,
): Role {
  const { db, log, clock, settings } = runtime;
  const poll = repeat('poll logs', 1000, log, () => parts.tail.poll());
  runtime.listen(LOG_CHANNEL, () => poll.hurry(LEAST_POLL_GAP_MS));
  const sweep = createSweep(parts);
  const remover = new OrgWorker(parts, 'remove expired clusters', (org) =>
    removeExpired(parts, org),
  );
  const sources = createSourceReview(parts);
  const timers = [
    poll,
    repeat('read clock', 10_000, log, () => clock.synchronise(db)),
    repeat('sweep', Math.min(2000, settings.staleAfter / 4), log, sweep.pass),
    repeat('record run', Math.min(2000, settings.staleAfter / 4), log, createRunRecorder(parts)),
    repeat('remove expired clusters', 2000, log, async () => {
      for (const org of await orgsWithExpired(parts)) remover.wake(org);
    }),
    repeat('review sources', Math.min(5000, settings.sourceAlertAfter / 4), log, sources.pass),
    repeat('prune heartbeats', Math.min(60_000, settings.heartbeatRetention / 4), log, () =>
      pruneHeartbeats(parts),
    ),
  ];
  return {
    queues: [],
    stop: async () =>
      void (await Promise.all([...timers, sweep, remover, sources].map((task) => task.stop()))),
  };
}
