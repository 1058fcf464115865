import pg from 'pg';
import { repeat } from './repeat.ts';
import type { Logger } from './logger.ts';
import { isRefusal, PostgresDialer } from './postgres-dialer.ts';
import { type Client, kyselyPool, type Store } from './store.ts';
import { DatabaseUnavailable, isTransient } from './unavailable.ts';

const CONNECT_TIMEOUT_MS = 3000;
const QUERY_TIMEOUT_MS = 8000;
const PING_MS = 1000;
const PING_TIMEOUT_MS = 2500;

/**
 * A transaction's time limits. They are not set per session, so that they hold behind a transaction
 * pooler.
 */
const TRANSACTION_TIMEOUTS = `
  set local idle_in_transaction_session_timeout = '5s';
  set local lock_timeout = '6s';
  set local statement_timeout = '7s'`;

const READ_ONLY = '25006';

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

/** Reports a lost connection as DatabaseUnavailable, and never lends that connection again. */
function guard(client: pg.PoolClient, timeouts: boolean, onReadOnly: () => void): Client {
  let lost: DatabaseUnavailable | undefined;
  async function query(text: string, values: unknown[]): Promise<pg.QueryResult> {
    if (lost) throw lost;
    try {
      const begins = timeouts && /^(begin|start transaction)/.test(text);
      return await client.query(begins ? `${text}; ${TRANSACTION_TIMEOUTS}` : text, values);
    } catch (error) {
      if (error instanceof pg.DatabaseError) {
        if (!isTransient(error.code)) throw error;
        if (error.code === READ_ONLY) onReadOnly();
      }
      lost = new DatabaseUnavailable(error);
      throw lost;
    }
  }
  return {
    query,
    release: (destroy) => client.release(destroy || lost !== undefined),
  };
}

/** Opens a store on PostgreSQL. A server sets `timeouts`; migrations and admin commands do not. */
export function openPostgres(url: string, log: Logger, timeouts: boolean): Store {
  const config: pg.PoolConfig = {
    application_name: 'rollcall',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: timeouts ? QUERY_TIMEOUT_MS : undefined,
    idleTimeoutMillis: 60_000,
    keepAlive: true,
  };
  const dialer = new PostgresDialer(url, config);
  const lostConnection = (err: Error): void => log.debug({ err }, 'database connection lost');
  const createPool = (more: pg.PoolConfig): pg.Pool =>
    new pg.Pool({ ...config, ...more, Client: dialer.Client })
      .on('error', lostConnection)
      .on('connect', (client) => client.on('error', lostConnection))
      .setMaxListeners(0);

  const pool = createPool({ types, max: 10 });
  // Each worker keeps one connection to listen on, and a prober may have a worker for each partition.
  const queuePool = createPool({ options: '-c search_path=bullmq', max: 32 });
  // A worker would try its connection to a standby for ever, but replaces one that is lost.
  queuePool.on('connect', ({ connection }) =>
    connection.on('errorMessage', ({ code }: pg.DatabaseError) => {
      if (code === READ_ONLY) setImmediate(() => connection.stream.destroy());
    }),
  );
  const stops: (() => Promise<void>)[] = [];

  /**
   * The error of the listener's last ping, if it timed out. While it is set, callers fail at once
   * instead of waiting too.
   */
  let pingTimeout: Error | undefined;

  // When one connection is refused a write, the others lead to the same demoted server. Only
  // connections opened since then are lent, and they reach whoever has the address now.
  let usable = new WeakSet<pg.PoolClient>();
  pool.on('connect', (client) => usable.add(client));
  const retireAll = (): void => void (usable = new WeakSet());
  async function borrow(): Promise<pg.PoolClient> {
    const client = await pool.connect().catch(async (error: unknown) => {
      if (!isRefusal(error)) throw error;
      await dialer.negotiate();
      return pool.connect();
    });
    if (usable.has(client)) return client;
    client.release(true);
    return borrow();
  }

  const connect = (): Promise<Client> =>
    (pingTimeout ? Promise.reject(pingTimeout) : borrow()).then(
      (client) => guard(client, timeouts, retireAll),
      (error: unknown) => Promise.reject(new DatabaseUnavailable(error)),
    );

  async function exclusively<T>(work: () => Promise<T>): Promise<T> {
    const holder = await connect();
    try {
      await holder.query("begin; select pg_advisory_xact_lock(hashtext('rollcall'))", []);
      return await work();
    } finally {
      holder.release(true);
    }
  }

  function listen(channel: string, listener: () => void): void {
    let client: pg.Client | undefined;
    const subscription = repeat('listen', PING_MS, log, async () => {
      try {
        client ??= await new dialer.Client({ query_timeout: PING_TIMEOUT_MS })
          .on('error', lostConnection)
          .on('notification', listener)
          .connect();
        await client.query(`listen ${pg.escapeIdentifier(channel)}`);
        pingTimeout = undefined;
      } catch (error) {
        pingTimeout = error instanceof Error && /timeout/.test(error.message) ? error : undefined;
        // Ping again now: if it was this process that stalled, the answer clears the error at once.
        if (pingTimeout) subscription.hurry();
        void client?.end();
        client = undefined;
        throw new DatabaseUnavailable(error);
      }
    });
    stops.push(() => subscription.stop().then(() => client?.end()));
  }

  return {
    pool: kyselyPool(connect),
    exclusively,
    queuePool,
    listen,
    async close() {
      await Promise.all([...stops.map((stop) => stop()), pool.end(), queuePool.end()]);
    },
  };
}
