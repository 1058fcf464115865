import { setImmediate as nextTurn } from 'node:timers/promises';
import { Semaphore } from 'async-mutex';
import { DatabaseUnavailable } from '#runtime';

/** Work that takes this long to fail has waited for a lock or a timeout. */
const STALL_MS = 5000;
const STALL_REMEMBERED_MS = 10_000;
const LONGEST_PAUSE_MS = 250;

/**
 * Bounds how many database connections one org uses at once for one kind of work. The rest of its
 * work waits here, where it holds no connection and delays no other org.
 */
export class OrgLimiter {
  readonly #concurrency: number;
  readonly #orgs = new Map<string, { slots: Semaphore; pending: number }>();
  readonly #stalledUntil = new Map<string, number>();
  #pause: Promise<void> | undefined;
  #pauseWanted = false;

  constructor(concurrency: number) {
    this.#concurrency = concurrency;
  }

  /** How much of the org's work runs or waits. */
  pending(org: string): number {
    return this.#orgs.get(org)?.pending ?? 0;
  }

  /** The orgs whose work lately ran out of time. A loop that all orgs share should pass them by. */
  get stalled(): string[] {
    const now = performance.now();
    return [...this.#stalledUntil].flatMap(([org, until]) => (until > now ? org : []));
  }

  /** Starts no work until a turn of the event loop has passed without this call, or for 250 ms. */
  pause(): void {
    this.#pauseWanted = true;
    this.#pause ??= this.#untilQuietTurn().then(() => (this.#pause = undefined));
  }

  /**
   * Runs work when the org has a free slot, a higher priority first. If it ends in
   * DatabaseUnavailable, so does all that waits, which would otherwise time out one by one.
   */
  async run<T>(org: string, work: () => Promise<T>, priority = 0): Promise<T> {
    const queue = this.#orgs.get(org) ?? { slots: this.#createSlots(), pending: 0 };
    this.#orgs.set(org, queue);
    const attempt = async (): Promise<T> => {
      await this.#pause;
      const started = performance.now();
      return work().catch((error: unknown) => {
        if (!(error instanceof DatabaseUnavailable)) throw error;
        queue.slots.cancel();
        const now = performance.now();
        if (now - started > STALL_MS) this.#stalledUntil.set(org, now + STALL_REMEMBERED_MS);
        throw error;
      });
    };
    queue.pending += 1;
    try {
      return await queue.slots.runExclusive(attempt, 1, priority);
    } finally {
      queue.pending -= 1;
    }
  }

  async #untilQuietTurn(): Promise<void> {
    const end = performance.now() + LONGEST_PAUSE_MS;
    await nextTurn();
    while (this.#pauseWanted && performance.now() < end) {
      this.#pauseWanted = false;
      await nextTurn();
    }
  }

  #createSlots(): Semaphore {
    const cause = new Error('an earlier query of the same org failed');
    return new Semaphore(this.#concurrency, new DatabaseUnavailable(cause));
  }
}

export type OrgLimiters = Record<'writes' | 'reads' | 'watches' | 'deliveries', OrgLimiter>;

/** Each org's share of a process's 10 connections, by kind of work. */
export const createOrgLimiters = (): OrgLimiters => ({
  /** One holds the log, and the next is ready to take it. */
  writes: new OrgLimiter(2),
  /** Lists, pages of the log, exports and reports. */
  reads: new OrgLimiter(3),
  watches: new OrgLimiter(2),
  /** The records of attempts to deliver. */
  deliveries: new OrgLimiter(4),
});
