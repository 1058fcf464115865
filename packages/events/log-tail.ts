import { EventEmitter, once } from 'node:events';
import { LRUCache } from 'lru-cache';
import { readPositions } from './heads.ts';
import { type Entry, readEntries } from './read.ts';
import type { Executor } from './schema.ts';

/** The size of a watcher's page, which is all that a stalled watcher holds in memory. */
const PAGE_BYTES = 128 * 1024;
const PAGE_KEPT_MS = 1000;
const KEPT_CHARACTERS = 16 * 2 ** 20;

/** Runs a read when its org may have a connection. */
type Schedule = (org: string, read: () => Promise<Entry[]>) => Promise<Entry[]>;

/** One process's view of the ends of all logs. Any number of watchers share its queries. */
export class LogTail {
  readonly #db: Executor;
  readonly #moves = new EventEmitter().setMaxListeners(0);
  readonly #schedule: Schedule;
  readonly #reading = new Map<string, Promise<Entry[]>>();
  readonly #pages = new LRUCache<string, Entry[]>({
    maxSize: KEPT_CHARACTERS,
    sizeCalculation: (page) => page.reduce((size, { line }) => size + line.length, 1),
    ttl: PAGE_KEPT_MS,
    ttlAutopurge: true,
  });
  #positions = new Map<string, number>();

  constructor(db: Executor, schedule: Schedule) {
    this.#db = db;
    this.#schedule = schedule;
  }

  /** Each org's last position, as of the last poll. */
  get positions(): ReadonlyMap<string, number> {
    return this.#positions;
  }

  /** Calls back after each poll that finds a log moved. */
  onMove(listener: () => void): void {
    this.#moves.on('move', listener);
  }

  /** Reads the heads and wakes watchers. Call it, one call at a time, on a timer and when notified. */
  async poll(): Promise<void> {
    const before = this.#positions;
    this.#positions = await readPositions(this.#db);
    const moved = [...this.#positions].filter(([org, position]) => before.get(org) !== position);
    for (const [org] of moved) this.#moves.emit(`move:${org}`);
    if (moved.length > 0) this.#moves.emit('move');
  }

  /** Every event after a position, in pages, read only as fast as they are taken. */
  async *watch(org: string, after: number, signal: AbortSignal): AsyncGenerator<Entry[]> {
    for (let position = after; ;) {
      signal.throwIfAborted();
      if ((this.#positions.get(org) ?? 0) <= position) {
        await once(this.#moves, `move:${org}`, { signal });
        continue;
      }
      const page = await this.#pageAfter(org, position);
      const last = page.at(-1);
      if (!last) throw new Error(`The log of org ${org} became shorter while it was watched.`);
      position = last.position;
      yield page;
    }
  }

  async #pageAfter(org: string, after: number): Promise<Entry[]> {
    const key = `${org}:${after}`;
    const shared = this.#pages.get(key) ?? this.#reading.get(key);
    if (shared) return shared;
    const read = this.#schedule(org, () =>
      readEntries(this.#db, org, { after, bytes: PAGE_BYTES }),
    );
    this.#reading.set(key, read);
    const page = await read.finally(() => this.#reading.delete(key));
    this.#pages.set(key, page);
    return page;
  }
}
