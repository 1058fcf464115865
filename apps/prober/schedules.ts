import { type Schedule, type Settings, SHARD_COUNT } from '#runtime';
import type { Message } from './sharing/mailbox.ts';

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
  | { kind: 'chores' | 'checks'; shards: number[] }
  | { kind: 'lease' }
  | Message;

export const choresEveryMs = ({ probeInterval, inventoryInterval }: Settings): number =>
  Math.min(5000, Math.max(250, Math.min(probeInterval, inventoryInterval)));

export const shardsOf = (partition: number, partitionCount: number): number[] =>
  [...Array(SHARD_COUNT).keys()].filter((shard) => shard % partitionCount === partition);

/** Into how many jobs the rounds of one interval are divided. */
export function slotCount(shards: number[], intervalMs: number, byShard: number[]): number {
  const clusters = shards.reduce((sum, shard) => sum + (byShard[shard] ?? 0), 0);
  // A power of two, so that a growing fleet is seldom dealt out again.
  const wanted = 2 ** Math.ceil(Math.log2(Math.ceil(clusters / ROUNDS_PER_JOB)));
  return Math.min(wanted, shards.length, Math.ceil(intervalMs / LEAST_JOB_SPACING_MS));
}

/**
 * For each interval in use, schedules that share out the shards and are spread evenly over it.
 * `sizes` has, for each interval, how many clusters each shard has.
 */
export function roundSchedules(
  shards: number[],
  sizes: Map<number, number[]>,
): Schedule<ProberJob>[] {
  return [...sizes].flatMap(([intervalMs, byShard]) => {
    const slots = slotCount(shards, intervalMs, byShard);
    return [...Array(slots).keys()].flatMap((slot) => {
      const inSlot = shards.filter((_shard, index) => index % slots === slot);
      if (!inSlot.some((shard) => byShard[shard])) return [];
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
