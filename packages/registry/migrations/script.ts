import { type Migration, sql } from 'kysely';

/** A migration that runs SQL statements. */
export const script = (text: string): Migration => ({
  up: async (db) => void (await sql.raw(text).execute(db)),
});
