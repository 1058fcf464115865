import type { JobQueue } from './job-queue.ts';

/** A role that works in the background. Whoever starts it also watches and closes its queues. */
export interface Role {
  queues: Pick<JobQueue<object>, 'name' | 'depth' | 'close'>[];
  /** Hands its work to other processes. It comes before `stop`, while the queues still work. */
  drain?(): Promise<void>;
  stop(): Promise<void>;
}
