import pg from 'pg';
import { repeat } from './repeat.ts';
import type { Logger } from './logger.ts';
import { type Client, kyselyPool, type Store } from './store.ts';
import { DatabaseUnavailable } from './unavailable.ts';

const CONNECT_TIMEOUT_MS = 3000;
const QUERY_TIMEOUT_MS = 8000;
const PING_MS = 1000;
const PING_TIMEOUT_MS = 2500;

/** Set per transaction, not per session, so that they hold behind a transaction pooler. */
const TRANSACTION_TIMEOUTS = `
  set local idle_in_transaction_session_timeout = '5s';
  set local lock_timeout = '6s';
  set local statement_timeout = '7s'`;

/** SQLSTATE classes that blame the server or the moment, not the statement. */
const TRANSIENT = /^(08|25P03|25006|40|53|55P03|57|58)/;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

/** Reports a lost connection as DatabaseUnavailable, and never lends that connection again. */
function guard(client: pg.PoolClient, timeouts: boolean): Client {
  let lost: DatabaseUnavailable | undefined;
  async function query(text: string, values: unknown[]): Promise<pg.QueryResult> {
    if (lost) throw lost;
    try {
      const begins = timeouts && /^(begin|start transaction)/.test(text);
      return await client.query(begins ? `${text}; ${TRANSACTION_TIMEOUTS}` : text, values);
    } catch (error) {
      if (error instanceof pg.DatabaseError && !TRANSIENT.test(error.code ?? '')) throw error;
      lost = new DatabaseUnavailable(error);
      throw lost;
    }
  }
  return {
    query,
    release: (destroy) => client.release(destroy || lost !== undefined),
  };
}

/** `timeouts` suits a server; migrations and admin commands run without them. */
export function openPostgres(url: string, log: Logger, timeouts: boolean): Store {
  const config: pg.PoolConfig = {
    connectionString: url,
    application_name: 'rollcall',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: timeouts ? QUERY_TIMEOUT_MS : undefined,
    idleTimeoutMillis: 60_000,
    keepAlive: true,
  };
  const lostConnection = (err: Error): void => log.debug({ err }, 'database connection lost');
  const createPool = (more: pg.PoolConfig): pg.Pool =>
    new pg.Pool({ ...config, ...more })
      .on('error', lostConnection)
      .on('connect', (client) => client.on('error', lostConnection))
      .setMaxListeners(0);

  const pool = createPool({ types, max: 10 });
  // Each worker keeps one connection to listen on, and there is a worker for each partition.
  const queuePool = createPool({ options: '-c search_path=bullmq', max: 32 });
  const stops: (() => Promise<void>)[] = [];

  /** Set while the server does not answer the listener, so that nobody else waits for it too. */
  let silence: Error | undefined;

  const connect = (): Promise<Client> =>
    (silence ? Promise.reject(silence) : pool.connect()).then(
      (client) => guard(client, timeouts),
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
        client ??= await new pg.Client({ ...config, query_timeout: PING_TIMEOUT_MS })
          .on('error', lostConnection)
          .on('notification', listener)
          .connect();
        await client.query(`listen ${pg.escapeIdentifier(channel)}`);
        silence = undefined;
      } catch (error) {
        silence = error instanceof Error && /timeout/.test(error.message) ? error : undefined;
        // If it was this process that stood still, the next answer ends the silence at once.
        if (silence) subscription.hurry();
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
