import type { PgPool } from 'bullmq';
import type { PostgresPool } from 'kysely';

export interface Client {
  query(text: string, values: unknown[]): Promise<{ command: string; rows: unknown[] }>;
  release(destroy?: boolean): void;
}

/**
 * Wraps `connect` as a Kysely pool. The cast is needed because that type also asks for cursors,
 * which Rollcall does not use.
 */
export const kyselyPool = (connect: () => Promise<Client>): PostgresPool =>
  ({ connect, end: () => Promise.resolve() }) as unknown as PostgresPool;

/** PostgreSQL or the embedded database, as the rest of Rollcall sees it. */
export interface Store {
  pool: PostgresPool;
  /** Connections for BullMQ's PostgreSQL backend, with its schema on the search path. */
  queuePool: PgPool;
  /** Subscribes to a channel. A notification may be lost, so callers also poll. */
  listen(channel: string, listener: () => void): void;
  /** Runs work while no other process on this database runs any. */
  exclusively<T>(work: () => Promise<T>): Promise<T>;
  close(): Promise<void>;
}
