import type { Target } from '#registry/health';
import { type Schedule, SHARD_COUNT } from '#runtime';

/** At short intervals several shards share a job, so that jobs come no closer than this. */
const LEAST_JOB_SPACING_MS = 200;

/** A job names what to do, and the prober looks up the rest. */
export type ProberJob =
  { kind: 'rounds'; intervalMs: number; shards: number[] } | { kind: 'chores'; shards: number[] };

export const shardsOf = (partition: number, partitionCount: number): number[] =>
  [...Array(SHARD_COUNT).keys()].filter((shard) => shard % partitionCount === partition);

/** A schedule for each interval and shard in use, spread evenly over the interval. */
export function roundSchedules(
  shards: number[],
  targets: Pick<Target, 'shard' | 'intervalMs'>[],
): Schedule<ProberJob>[] {
  const used = new Map<number, Set<number>>();
  for (const { intervalMs, shard } of targets) {
    used.set(intervalMs, (used.get(intervalMs) ?? new Set<number>()).add(shard));
  }
  return [...used].flatMap(([intervalMs, occupied]) => {
    const slots = Math.min(shards.length, Math.ceil(intervalMs / LEAST_JOB_SPACING_MS));
    return [...Array(slots).keys()].flatMap((slot) => {
      const inSlot = shards.filter((_shard, index) => index % slots === slot);
      if (!inSlot.some((shard) => occupied.has(shard))) return [];
      return {
        id: `rounds-${intervalMs}-${slot}`,
        every: intervalMs,
        // BullMQ takes an offset of 0 as none.
        offset: 1 + Math.floor((slot * intervalMs) / slots),
        data: { kind: 'rounds' as const, intervalMs, shards: inSlot },
      };
    });
  });
}
