import { sql } from 'kysely';
import type { Store, WithSettings } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';

const DEFERRAL_MS = 20_000;

/** Holds the sweep off clusters whose results a live prober knows to be delayed. Repeat it every few seconds. */
export async function deferStaleness(
  { db, clock, settings }: Pick<Store, 'db' | 'clock'> & WithSettings,
  ids: number[],
): Promise<void> {
  const until = new Date(clock.now() + Math.min(DEFERRAL_MS, settings.staleAfter));
  await sql`
    update cluster_health set vouched_until = ${until}
    where id in (
      select id from cluster_health where id = any(${ids}::int[]) for no key update skip locked
    )`.execute(db);
}

/** Records that a prober takes these shards' jobs. A pause of over `breakMs` starts a new run. */
export async function recordShardActivity(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  shards: number[],
  breakMs: number,
): Promise<void> {
  const now = clock.now();
  await sql`
    insert into shard_pulses as pulse (shard, since, time)
    select shard, ${new Date(now)}, ${new Date(now)} from unnest(${shards}::smallint[]) as shard
    on conflict (shard) do update set time = excluded.time,
      since = case when pulse.time < ${new Date(now - breakMs)} then excluded.since else pulse.since end
  `.execute(db);
}

/** Rejects if the database refuses writes, as a standby does. It changes no row. */
export async function checkWritable(db: Db): Promise<void> {
  await sql`update shard_pulses set time = time where false`.execute(db);
}
