import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { messages, type PGlite, type QueryOptions } from '@electric-sql/pglite';
import { Mutex } from 'async-mutex';
import { DatabaseUnavailable, isTransient } from './unavailable.ts';

interface Result {
  command: string;
  rowCount: number;
  rows: never[];
}

/** PGlite's one connection, and the mutex that its users take. */
export class SharedConnection {
  readonly mutex = new Mutex();
  readonly clients = new Set<EmbeddedClient>();
  readonly pglite: PGlite;

  constructor(pglite: PGlite) {
    this.pglite = pglite;
    pglite.onNotification((channel, payload) => {
      for (const client of this.clients) client.emit('notification', { channel, payload });
    });
  }
}

/** Shaped like pg's client. It keeps the connection to itself from BEGIN to COMMIT. */
class EmbeddedClient extends EventEmitter {
  readonly #shared: SharedConnection;
  readonly #options: QueryOptions;
  #unlock: (() => void) | undefined;
  #inTransaction = false;

  constructor(shared: SharedConnection, options: QueryOptions) {
    super();
    this.#shared = shared;
    this.#options = options;
    shared.clients.add(this);
  }

  async query(text: string, values: readonly unknown[] = []): Promise<Result> {
    const command = /\w+/.exec(text)?.[0].toUpperCase() ?? '';
    const { pglite, mutex } = this.#shared;
    // PGlite never leaves the thread, so without this a run of queries would starve sockets.
    await setImmediate();
    const unlock = this.#unlock ?? (await mutex.acquire());
    if (command === 'BEGIN' || command === 'START') this.#inTransaction = true;
    if (command === 'COMMIT' || command === 'ROLLBACK') this.#inTransaction = false;
    try {
      const result =
        values.length > 0
          ? await pglite.query<never>(text, [...values], this.#options)
          : (await pglite.exec(text, this.#options)).at(-1);
      const rows = (result?.rows ?? []) as never[];
      return { command, rows, rowCount: result?.affectedRows || rows.length };
    } catch (error) {
      const transient = error instanceof messages.DatabaseError && isTransient(error.code);
      throw transient ? new DatabaseUnavailable(error) : error;
    } finally {
      this.#unlock = this.#inTransaction ? unlock : undefined;
      if (!this.#inTransaction) unlock();
    }
  }

  release(): void {
    this.#shared.clients.delete(this);
  }
}

/** Shaped like pg.Pool, for Kysely and BullMQ. */
export class EmbeddedPool extends EventEmitter {
  readonly #shared: SharedConnection;
  readonly #options: QueryOptions;

  constructor(shared: SharedConnection, options: QueryOptions = {}) {
    super();
    this.#shared = shared;
    this.#options = options;
    this.setMaxListeners(0);
  }

  connect(): Promise<EmbeddedClient> {
    return Promise.resolve(new EmbeddedClient(this.#shared, this.#options));
  }

  async query(text: string, values?: readonly unknown[]): Promise<Result> {
    const client = await this.connect();
    return client.query(text, values).finally(() => client.release());
  }

  /** Does nothing: the connection belongs to the store, which closes it. */
  end(): Promise<void> {
    return Promise.resolve();
  }
}
