import { Kysely, type Migration, Migrator, PostgresAdapter, PostgresDialect } from 'kysely';
import type { Store } from './store.ts';

/**
 * Turns off Kysely's migration lock, which belongs to a session that a transaction pooler does not
 * keep.
 */
class UnlockedAdapter extends PostgresAdapter {
  override acquireMigrationLock = (): Promise<void> => Promise.resolve();
  override releaseMigrationLock = (): Promise<void> => Promise.resolve();
}

/** Applies pending migrations in one transaction. Replicas that start together take turns. */
export async function migrate(store: Store, migrations: Record<string, Migration>): Promise<void> {
  const dialect = new PostgresDialect({ pool: store.pool });
  dialect.createAdapter = () => new UnlockedAdapter();
  const migrator = new Migrator({
    db: new Kysely({ dialect }),
    provider: { getMigrations: () => Promise.resolve(migrations) },
  });
  const { error } = await store.exclusively(() => migrator.migrateToLatest());
  if (!(error instanceof Error)) return;
  const message = /previously executed migration .* is missing/.test(error.message)
    ? 'A newer Rollcall has migrated this database. Run that version or a later one.'
    : `The database cannot be migrated: ${error.message}`;
  throw new Error(message, { cause: error });
}
