import { groupBy } from '#registry';
import type { Target } from '#registry/health';
import { type Schedule, SHARD_COUNT } from '#runtime';

/** At short intervals several shards share a job, so that jobs come no closer than this. */
const LEAST_JOB_SPACING_MS = 200;
/** A job and the wake-up for it cost as much as dozens of rounds, so a small fleet gets few. */
const ROUNDS_PER_JOB = 500;

/**
 * A job names what to do, and the prober looks up the rest. `chores` starts the inventories and
 * renewals that are due, and `checks` the checks.
 * Probers of different releases share a queue, so the kinds keep their names.
 */
export type ProberJob =
  | { kind: 'rounds'; intervalMs: number; shards: number[] }
  | { kind: 'chores' | 'checks'; shards: number[] };

export const shardsOf = (partition: number, partitionCount: number): number[] =>
  [...Array(SHARD_COUNT).keys()].filter((shard) => shard % partitionCount === partition);

/** For each interval in use, schedules that share out the shards and are spread evenly over it. */
export function roundSchedules(
  shards: number[],
  targets: Pick<Target, 'shard' | 'intervalMs'>[],
): Schedule<ProberJob>[] {
  return [...groupBy(targets, (target) => target.intervalMs)].flatMap(([intervalMs, members]) => {
    const occupied = new Set(members.map((target) => target.shard));
    // A power of two, so that a growing fleet is seldom dealt out again.
    const wanted = 2 ** Math.ceil(Math.log2(Math.ceil(members.length / ROUNDS_PER_JOB)));
    const slots = Math.min(wanted, shards.length, Math.ceil(intervalMs / LEAST_JOB_SPACING_MS));
    return [...Array(slots).keys()].flatMap((slot) => {
      const inSlot = shards.filter((_shard, index) => index % slots === slot);
      if (!inSlot.some((shard) => occupied.has(shard))) return [];
      return {
        id: `rounds-${intervalMs}-${slot}-of-${slots}`,
        every: intervalMs,
        // BullMQ takes an offset of 0 as none.
        offset: 1 + Math.floor((slot * intervalMs) / slots),
        data: { kind: 'rounds' as const, intervalMs, shards: inSlot },
      };
    });
  });
}
