import { createPostgresBackend, type PgPool, runMigrations } from 'bullmq';
import type { QueueBackend } from './job-queue.ts';

export async function postgresQueueBackend(pool: PgPool): Promise<QueueBackend> {
  const client = await pool.connect();
  await runMigrations(client).finally(() => client.release());
  const factory = createPostgresBackend as QueueBackend['factory'];
  return { factory, producer: pool, consumer: pool, close: () => undefined };
}
