import type { Share, Target } from '#registry/health';
import type { JobQueue, Schedule } from '#runtime';
import type { Roster } from './roster.ts';
import type { ProberJob } from './schedules.ts';

/** Which clusters a prober has, and through which queues their jobs come. */
export interface Assignment {
  share: Share;
  roster: Roster;
  queues: {
    /** For metrics. */
    label: string;
    queue: JobQueue<ProberJob>;
    shards: number[];
    /** Beside those of the rounds, the checks and the chores. */
    schedules: Schedule<ProberJob>[];
  }[];
  /** Whether a cluster of the roster is in the share. The others are only tried. */
  owns(target: Target): boolean;
  /** Whether a round of the cluster has ended, and is not yet allowed to count. */
  holdsBack(target: Target): boolean;
  /** Whether what the prober began at a time may still be recorded. */
  heldSince(time: number): boolean;
  /** Does its own part of a job. It rejects if the prober may not work. */
  beforeJob(job: ProberJob): Promise<void>;
  drain?(): Promise<void>;
  stop(): Promise<void>;
}
