import type { Registry } from '#registry';
import { forgetProber, type Peer } from '#registry/health';
import { JobQueue, type QueueBackend } from '#runtime';
import { queueNameOf } from './mailbox.ts';

/** Removes the queues and the leases of the probers that are gone. The lease goes last, so that no queue is left. */
export async function forgetGonePeers(
  { db, log }: Registry,
  backend: QueueBackend,
  peers: Peer[],
): Promise<void> {
  for (const { id } of peers.filter(({ gone }) => gone)) {
    const queue = new JobQueue(queueNameOf(id), backend, log);
    await queue.remove().finally(() => queue.close());
    await forgetProber(db, id);
  }
}
