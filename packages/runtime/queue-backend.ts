import { createPostgresBackend, createRedisBackend, type PgPool, runMigrations } from 'bullmq';
import { Redis } from 'ioredis';
import type { QueueBackend } from './job-queue.ts';
import type { Logger } from './logger.ts';

export async function postgresQueueBackend(pool: PgPool): Promise<QueueBackend> {
  const client = await pool.connect();
  await runMigrations(client).finally(() => client.release());
  const factory = createPostgresBackend as QueueBackend['factory'];
  return { factory, producer: pool, consumer: pool, close: () => undefined };
}

export function redisQueueBackend(url: string, log: Logger): QueueBackend {
  const retryStrategy = (): number => 1000;
  const producer = new Redis(url, { retryStrategy, maxRetriesPerRequest: 1, commandTimeout: 3000 });
  const consumer = new Redis(url, { retryStrategy, maxRetriesPerRequest: null });
  let away = false;
  consumer.on('error', (err) => {
    if (!away) log.warn({ err }, 'Redis is not available; retrying');
    away = true;
  });
  consumer.on('ready', () => {
    if (away) log.info('Redis is back');
    away = false;
  });
  producer.on('error', () => undefined);
  return {
    factory: createRedisBackend,
    producer,
    consumer,
    close() {
      producer.disconnect();
      consumer.disconnect();
    },
  };
}
