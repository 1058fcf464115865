import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { types } from '@electric-sql/pglite';
import { openPglite } from './embedded-database.ts';
import { EmbeddedPool, SharedConnection } from './embedded-pool.ts';
import type { Logger } from './logger.ts';
import { repeat } from './repeat.ts';
import { kyselyPool, type Store } from './store.ts';

const VACUUM_INTERVAL_MS = 60_000;

/**
 * Creates the database in a temporary folder and renames that, so an interrupted start leaves no
 * half-made database.
 */
async function initialise(folder: string, log: Logger): Promise<void> {
  const draft = `${folder}.new`;
  await rm(draft, { recursive: true, force: true });
  await (await openPglite(draft, log)).close();
  await rename(draft, folder);
}

/**
 * Opens the embedded database, creating it if needed. The caller must hold the data folder's lock.
 */
export async function openEmbedded(folder: string, log: Logger): Promise<Store> {
  if (!existsSync(folder)) await initialise(folder, log);
  const pglite = await openPglite(folder, log);
  await pglite.exec('set search_path to public, bullmq');

  const shared = new SharedConnection(pglite);
  const pool = new EmbeddedPool(shared);
  // A single-user server runs neither autovacuum nor timed checkpoints.
  const maintenance = repeat(
    'vacuum',
    VACUUM_INTERVAL_MS,
    log,
    async () => {
      await pool.query('vacuum analyze');
      await pool.query('checkpoint');
    },
    { immediately: false },
  );

  return {
    pool: kyselyPool(() => pool.connect()),
    exclusively: (work) => work(),
    queuePool: new EmbeddedPool(shared, { parsers: { [types.INT8]: String } }),
    listen(channel, listener) {
      pglite.onNotification((notified) => notified === channel && listener());
      void pool.query(`listen "${channel}"`);
    },
    async close() {
      await maintenance.stop();
      await shared.mutex.runExclusive(() => pglite.close());
    },
  };
}
