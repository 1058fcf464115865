import type { JobQueue } from './job-queue.ts';

/** A role that works in the background. Whoever starts it also watches and closes its queues. */
export interface Role {
  queues: Pick<JobQueue<object>, 'name' | 'depth' | 'close'>[];
  stop(): Promise<void>;
}
