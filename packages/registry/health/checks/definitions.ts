// The checks that orgs define, as the log has them.
import { sql } from 'kysely';
import { type CustomCheck, RollcallError } from '#contract';
import { groupBy } from '../../collections.ts';
import { defineProjection } from '../../store/projection.ts';
import type { Db } from '../../store/tables.ts';

export const checksProjection = defineProjection({
  tables: ['checks'],
  events: ['CheckCreated', 'CheckUpdated', 'CheckDeleted'],
  async apply(tx, events) {
    for (const { org, time, type, data } of events) {
      const { name } = data;
      if (type === 'CheckDeleted') {
        await tx.deleteFrom('checks').where('org', '=', org).where('name', '=', name).execute();
        continue;
      }
      const state = JSON.stringify({ ...data, previous: undefined });
      await tx
        .insertInto('checks')
        .values({ org, name, created: new Date(time), state })
        .onConflict((conflict) => conflict.columns(['org', 'name']).doUpdateSet({ state }))
        .execute();
    }
  },
});

/** The checks of each of these orgs that has any, by name. */
export async function checksByOrg(db: Db, orgs: string[]): Promise<Map<string, CustomCheck[]>> {
  const rows = await db
    .selectFrom('checks')
    .selectAll()
    .where('org', '=', sql<string>`any(${orgs}::text[])`)
    .orderBy('name')
    .execute();
  return new Map(
    [...groupBy(rows, ({ org }) => org)].map(([org, ofOrg]) => [
      org,
      ofOrg.map(({ state, created }) => ({ ...state, created: created.toISOString() })),
    ]),
  );
}

export const listChecks = async (db: Db, org: string): Promise<CustomCheck[]> =>
  (await checksByOrg(db, [org])).get(org) ?? [];

export const findCheck = async (
  db: Db,
  org: string,
  name: string,
): Promise<CustomCheck | undefined> =>
  (await listChecks(db, org)).find((check) => check.name === name);

export async function getCheck(db: Db, org: string, name: string): Promise<CustomCheck> {
  const check = await findCheck(db, org, name);
  if (check) return check;
  throw new RollcallError('not_found', `No check is named ${name}. List checks to see the names.`);
}
