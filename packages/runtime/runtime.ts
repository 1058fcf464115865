import { join } from 'node:path';
import { Kysely, type Migration, PostgresDialect } from 'kysely';
import { Registry as Metrics } from 'prom-client';
import { Clock } from './clock.ts';
import { generatedSecretFile, lockDataFolder } from './data-folder.ts';
import type { ReportError } from './error-reporter.ts';
import type { QueueBackend } from './job-queue.ts';
import { createLogger, type Logger } from './logger.ts';
import { migrate } from './migrate.ts';
import { postgresQueueBackend } from './postgres-queue.ts';
import { openPostgres } from './postgres-store.ts';
import { redisQueueBackend } from './redis-queue.ts';
import { readSettings, type Settings } from './settings.ts';
import type { Store } from './store.ts';
import { DatabaseUnavailable } from './unavailable.ts';

export type { Metrics };

/** Settings with the secrets that are generated when embedded. */
export type FullSettings = Settings & { sealKeys: NonNullable<Settings['sealKeys']> };

/**
 * The services that every role uses. Nothing outside this package knows which database or queue is
 * behind them.
 */
export interface Runtime<Tables> {
  settings: FullSettings;
  log: Logger;
  reportError: ReportError;
  metrics: Metrics;
  clock: Clock;
  db: Kysely<Tables>;
  listen: Store['listen'];
  /** Connects to the queue on first use, so that a role with no jobs needs no Redis. */
  queueBackend(): Promise<QueueBackend>;
  close(): Promise<void>;
}

function withSecrets(settings: Settings): FullSettings {
  const { databaseUrl, dataDir } = settings;
  const file = (name: string, encoding: 'hex' | 'base64'): string =>
    generatedSecretFile(join(dataDir, name), encoding);
  const generated = readSettings(
    databaseUrl
      ? {}
      : {
          rootTokenFile: settings.rootToken ? undefined : file('root-token', 'hex'),
          sealKeysFile: settings.sealKeys ? undefined : file('seal-keys', 'base64'),
        },
    {},
  );
  const sealKeys = settings.sealKeys ?? generated.sealKeys;
  if (!sealKeys) {
    throw new Error(
      'ROLLCALL_SEAL_KEYS is required with DATABASE_URL. ' +
        'Make a key with `openssl rand -base64 32`, and keep a copy apart from the database.',
    );
  }
  return { ...settings, sealKeys, rootToken: settings.rootToken ?? generated.rootToken };
}

async function openStore(settings: Settings, log: Logger, options: RuntimeOptions): Promise<Store> {
  const migrated = async (store: Store): Promise<Store> => {
    try {
      await migrate(store, options.migrations);
      return store;
    } catch (error) {
      await store.close();
      if (!(error instanceof DatabaseUnavailable)) throw error;
      throw new Error(`${error.message}. Check DATABASE_URL.`, { cause: error });
    }
  };
  if (!settings.databaseUrl) {
    const { openEmbedded } = await import('./embedded-store.ts');
    return migrated(await openEmbedded(join(settings.dataDir, 'database'), log));
  }
  await (await migrated(openPostgres(settings.databaseUrl, log, false))).close();
  return openPostgres(settings.databaseUrl, log, options.timeouts);
}

export interface RuntimeOptions {
  migrations: Record<string, Migration>;
  /** Whether queries and transactions have deadlines, as a server's must. */
  timeouts: boolean;
}

/** Opens and migrates the database. */
export async function openRuntime<Tables>(
  given: Settings,
  options: RuntimeOptions,
): Promise<Runtime<Tables>> {
  const metrics = new Metrics();
  const log = createLogger(given.logLevel, metrics);
  const unlock = given.databaseUrl ? undefined : await lockDataFolder(given.dataDir);
  const settings = withSecrets(given);
  const store = await openStore(settings, log, options);
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool: store.pool }) });
  const clock = new Clock();
  await clock.synchronise(db);

  let backend: Promise<QueueBackend> | undefined;
  return {
    settings,
    log,
    reportError: log.reportError,
    metrics,
    clock,
    db,
    listen: (channel, listener) => store.listen(channel, listener),
    queueBackend: () =>
      (backend ??= settings.redisUrl
        ? redisQueueBackend(settings.redisUrl, log)
        : postgresQueueBackend(store.queuePool)),
    async close() {
      (await backend?.catch(() => undefined))?.close();
      await store.close();
      unlock?.();
    },
  };
}
