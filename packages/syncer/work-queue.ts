import { backOffMs } from './retry.ts';

/**
 * Processes one key, and resolves to whether to run it again after a back-off. It must not reject.
 */
export type Work = (key: string, requeues: number) => Promise<boolean>;

/**
 * Runs work for keys, several at once and one at a time for each key, until the signal aborts.
 *
 * @example
 * const queue = new WorkQueue((key) => reconcile(key).then(() => false, () => true), 4, signal);
 * queue.add('shop/settings');
 */
export class WorkQueue {
  readonly #work: Work;
  readonly #concurrency: number;
  readonly #signal: AbortSignal;
  readonly #ready = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  /** The keys that were added while they were running, and so must run again. */
  readonly #again = new Set<string>();
  readonly #waiting = new Map<string, { requeues: number; timer: NodeJS.Timeout }>();

  constructor(work: Work, concurrency: number, signal: AbortSignal) {
    this.#work = work;
    this.#concurrency = concurrency;
    this.#signal = signal;
    signal.addEventListener('abort', () =>
      this.#waiting.forEach(({ timer }) => clearTimeout(timer)),
    );
  }

  /** Whether nothing runs or is about to. Keys may still wait out a back-off. */
  get idle(): boolean {
    return this.#ready.size + this.#running.size === 0;
  }

  /** Runs a key soon, even if it is waiting out a back-off. */
  add(key: string): void {
    clearTimeout(this.#waiting.get(key)?.timer);
    (this.#running.has(key) ? this.#again : this.#ready).add(key);
    this.#startNext();
  }

  /** Resolves once the work that is running has ended. */
  async drained(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  #startNext(): void {
    if (this.#signal.aborted || this.#running.size >= this.#concurrency) return;
    const [key] = this.#ready;
    if (key === undefined) return;
    this.#ready.delete(key);
    this.#running.set(
      key,
      Promise.resolve(key).then((next) => this.#run(next)),
    );
  }

  async #run(key: string): Promise<void> {
    const requeues = this.#waiting.get(key)?.requeues ?? 0;
    const requeue = await this.#work(key, requeues);
    this.#running.delete(key);
    this.#waiting.delete(key);
    if (requeue && !this.#signal.aborted) {
      const timer = setTimeout(() => this.add(key), backOffMs(requeues));
      this.#waiting.set(key, { requeues: requeues + 1, timer });
    }
    if (this.#again.delete(key)) this.add(key);
    else this.#startNext();
  }
}
