import { type BackendFactory, type IQueueBackend, Queue, Worker } from 'bullmq';
import type { Logger } from './logger.ts';
import { QueueUnavailable } from './unavailable.ts';

/** How BullMQ reaches Redis or PostgreSQL. */
export interface QueueBackend {
  factory: BackendFactory<IQueueBackend, object>;
  /** The connection for adding jobs. Its commands fail while the server is down. */
  producer: object;
  /** The connection for workers. It waits for the server to come back. */
  consumer: object;
  /** Rejects unless the queue's server takes writes. Absent if that server is the database. */
  checkWritable?(): Promise<void>;
  close(): void;
}

/** A job that repeats every `every` ms, `offset` ms into each period. */
export interface Schedule<Data> {
  id: string;
  every: number;
  offset: number;
  data: Data;
}

type AnyQueue = Queue<object, void, string, object, void, string, IQueueBackend, object>;

/** A schedule this far from its time has lost its job, or was set by a wrong clock. */
const DRIFT_MS = 3000;
const CONCURRENCY = 8;

const unavailable = (cause: unknown): Promise<never> => Promise.reject(new QueueUnavailable(cause));

/** A BullMQ queue that is never the source of truth: `schedule` restores whatever it loses. */
export class JobQueue<Data extends object> {
  readonly name: string;
  readonly #backend: QueueBackend;
  readonly #log: Logger;
  readonly #queue: AnyQueue;
  #worker: { close(force: boolean): Promise<void> } | undefined;

  constructor(name: string, backend: QueueBackend, log: Logger) {
    this.name = name;
    this.#backend = backend;
    this.#log = log;
    const options = { connection: backend.producer, streams: { events: { maxLen: 100 } } };
    this.#queue = new Queue(name, options, backend.factory);
    this.#queue.on('error', (err) => log.debug({ queue: name, err }, 'queue error'));
  }

  /** Makes the queue's job schedulers exactly these. */
  schedule(wanted: readonly Schedule<Data>[]): Promise<void> {
    return this.#reconcile(wanted).catch(unavailable);
  }

  async #reconcile(wanted: readonly Schedule<Data>[]): Promise<void> {
    const missing = new Map(wanted.map((schedule) => [schedule.id, schedule]));
    const now = Date.now();
    for (const { key, every = 0, next = 0 } of await this.#queue.getJobSchedulers()) {
      const onTime = next > now - DRIFT_MS && next < now + 2 * every + DRIFT_MS;
      if (onTime && missing.get(key)?.every === every) missing.delete(key);
      else await this.#queue.removeJobScheduler(key);
    }
    for (const { id, every, offset, data } of missing.values()) {
      const opts = { removeOnComplete: true, removeOnFail: true };
      await this.#queue.upsertJobScheduler(id, { every, offset }, { name: id, data, opts });
    }
  }

  /** One job after a delay. While a job with this id waits, another is not added. */
  async add(id: string, data: Data, delay: number): Promise<void> {
    const options = { jobId: id, delay, removeOnComplete: true, removeOnFail: true };
    await this.#queue.add('wake', data, options).catch(unavailable);
  }

  /** One job, at once. */
  async send(data: Data): Promise<void> {
    const options = { removeOnComplete: true, removeOnFail: true };
    await this.#queue.add('message', data, options).catch(unavailable);
  }

  /** Removes the queue with its schedules and jobs. */
  remove(): Promise<void> {
    return this.#queue.obliterate({ force: true }).catch(unavailable);
  }

  /**
   * Starts a worker. `handle` should start its work and return, because a killed worker's job waits
   * for its lock to expire.
   */
  work(handle: (data: Data, lateMs: number) => Promise<void> | void): void {
    const worker = new Worker<Data, void, string, IQueueBackend, number, object>(
      this.name,
      async ({ data, opts }) => {
        try {
          await handle(data, Math.max(0, Date.now() - (opts.prevMillis ?? Infinity)));
        } catch (error) {
          this.#log.reportError(`job of ${this.name}`, error);
        }
      },
      { connection: this.#backend.consumer, concurrency: CONCURRENCY, runRetryDelay: 1000 },
      this.#backend.factory,
    );
    worker.on('error', (err) => this.#log.debug({ queue: this.name, err }, 'worker error'));
    this.#worker = worker;
  }

  /** The number of jobs that are due and not yet taken. */
  depth(): Promise<number> {
    return this.#queue.getWaitingCount().catch(unavailable);
  }

  async close(): Promise<void> {
    await this.#worker?.close(true);
    await this.#queue.close();
  }
}
