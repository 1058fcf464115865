import type { Registry } from '#registry';
import { repeat, type Repeating } from '#runtime';
import type { Assignment } from './assignment.ts';
import { choresEveryMs, roundSchedules, slotCount } from './schedules.ts';
import { startRounds } from './start-rounds.ts';

const RECONCILE_MS = 5000;
const RECONCILE_AFTER_CHANGE_MS = 200;

/** Keeps the schedules of a prober's queues in step with its roster, and restores any that are lost. */
export function startScheduler(
  registry: Registry,
  { roster, queues }: Assignment,
  checksEveryMs: number,
): Repeating {
  const { settings, log, clock, tail } = registry;
  /** For each queue, how many slots each interval had. */
  const slots = queues.map(() => new Map<number, number>());

  const scheduler = repeat('schedule rounds', RECONCILE_MS, log, async () => {
    await roster.refresh();
    for (const [index, { queue, shards, schedules }] of queues.entries()) {
      const before = slots[index];
      const now = new Map(
        [...roster.sizes].map(([intervalMs, byShard]) => [
          intervalMs,
          slotCount(shards, intervalMs, byShard),
        ]),
      );
      await queue.schedule([
        ...schedules,
        {
          id: 'chores',
          every: choresEveryMs(settings),
          offset: 1,
          data: { kind: 'chores', shards },
        },
        { id: 'checks', every: checksEveryMs, offset: 1, data: { kind: 'checks', shards } },
        ...roundSchedules(shards, roster.sizes),
      ]);
      slots[index] = now;
      // A cluster that is dealt to another slot could wait for almost two intervals.
      const redealt = [...now].flatMap(([intervalMs, count]) =>
        (before?.get(intervalMs) || count) === count ? [] : intervalMs,
      );
      if (redealt.length === 0) continue;
      const probers = roster.inShards(shards);
      await startRounds(
        probers.filter(({ target }) => redealt.includes(target.intervalMs)),
        clock,
      );
    }
  });
  const hurry = (): void => scheduler.hurry(RECONCILE_AFTER_CHANGE_MS);
  tail.onMove(hurry);
  roster.onNewWork = hurry;
  return scheduler;
}
