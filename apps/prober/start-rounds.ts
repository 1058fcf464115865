import { setTimeout as sleep } from 'node:timers/promises';
import { chunks } from '#registry';
import type { Clock } from '#runtime';
import type { ClusterProber } from './cluster-prober.ts';

const AT_ONCE = 200;
const PAUSE_MS = 10;

/** Starts rounds outside the schedule, in groups that leave the process free for its other work. */
export async function startRounds(probers: ClusterProber[], clock: Clock): Promise<void> {
  for (const group of chunks(probers, AT_ONCE)) {
    for (const prober of group) prober.startRound(clock.now());
    await sleep(PAUSE_MS);
  }
}
