import { createRedisBackend } from 'bullmq';
import { Redis, type RedisOptions } from 'ioredis';
import type { QueueBackend } from './job-queue.ts';
import type { Logger } from './logger.ts';
import { repeat } from './repeat.ts';
import { QueueUnavailable } from './unavailable.ts';

const CHECK_MS = 2000;

const DEMOTED = /\b(READONLY|MASTERDOWN)\b/;
const CLUSTERED = /^(CROSSSLOT|CLUSTERDOWN|MOVED)\b/;

class ClusterMode extends Error {
  override message =
    "Redis runs in cluster mode, which Rollcall's queue does not support. " +
    'Point REDIS_URL at a Redis with cluster mode off, or unset it to keep the queue in PostgreSQL.';
}

/** Options for every connection. BullMQ copies them to each worker's blocking connection. */
const options = {
  retryStrategy: () => 1000,
  // A demoted primary keeps its connections. A new one reaches whoever has the address now.
  reconnectOnError: ({ message }) => DEMOTED.test(message),
} satisfies RedisOptions;

/** Writes two keys of different hash slots at once, as jobs do. A replica or a cluster refuses. */
async function checkWritable(redis: Redis): Promise<void> {
  try {
    await redis.mset('bull:check:a', '', 'bull:check:b', '');
  } catch (error) {
    const clustered = error instanceof Error && CLUSTERED.test(error.message);
    throw new QueueUnavailable(clustered ? new ClusterMode() : error);
  }
}

/** Rejects if Redis is in cluster mode. A Redis that is away or read-only is waited for. */
export async function redisQueueBackend(url: string, log: Logger): Promise<QueueBackend> {
  const producer = new Redis(url, { ...options, maxRetriesPerRequest: 1, commandTimeout: 3000 });
  const consumer = new Redis(url, { ...options, maxRetriesPerRequest: null });
  const clients = [producer, consumer];
  const check = (): Promise<void> => checkWritable(producer);

  let lastError = '';
  for (const client of clients) client.on('error', () => undefined);
  consumer.on('ready', () => (lastError = ''));
  consumer.on('error', (err) => {
    if (err.message !== lastError) log.warn({ err }, 'Redis is not available; retrying');
    lastError = err.message;
  });

  await check().catch(({ cause }: QueueUnavailable) => {
    if (!(cause instanceof ClusterMode)) return;
    for (const client of clients) client.disconnect();
    throw cause;
  });
  const checker = repeat('write to Redis', CHECK_MS, log, check);
  return {
    factory: createRedisBackend,
    producer,
    consumer,
    checkWritable: check,
    close() {
      void checker.stop();
      for (const client of clients) client.disconnect();
    },
  };
}
