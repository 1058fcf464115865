import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { groupBy } from '../../collections.ts';
import type { Store, WithSettings } from '../../store/parts.ts';
import type { Db } from '../../store/tables.ts';
import type { AlertNotice } from '../notice.ts';
import type { Dispatch } from '../routing/dispatcher.ts';
import { receivers } from './receivers/index.ts';

/** Queues resolves for replaced receivers. Each has one lane, so it takes little from the new one. */
export async function enqueueForFormer(
  tx: Db,
  resolves: { subscription: string; former: number; notice: AlertNotice }[],
  now: number,
): Promise<void> {
  if (resolves.length === 0) return;
  await sql`
    insert into deliveries (subscription, former, lane, kind, notice, created, next_attempt)
    select subscription, former, 'former/' || former, 'resolve', notice::json, ${new Date(now)}, ${new Date(now)}
    from unnest(
      ${resolves.map(({ subscription }) => subscription)}::uuid[],
      ${resolves.map(({ former }) => former)}::int[],
      ${resolves.map(({ notice }) => JSON.stringify(notice))}::text[]
    ) as given (subscription, former, notice)`.execute(tx);
}

/** Copies resolves to the replaced receivers that got their triggers. */
async function enqueueOwedResolves(tx: Db, dispatches: Dispatch[], now: number): Promise<void> {
  const resolves = dispatches.flatMap(
    ({ subscription: { uid, receiverGeneration = 1 }, notice }) =>
      notice.kind === 'resolve' && receiverGeneration > 1 ? [{ uid, notice }] : [],
  );
  if (resolves.length === 0) return;
  const { rows } = await sql<{ subscription: string; former: number; notice: AlertNotice }>`
    delete from owed_resolves as owed using unnest(
      ${resolves.map(({ uid }) => uid)}::uuid[],
      ${resolves.map(({ notice }) => notice.incident)}::text[],
      ${resolves.map(({ notice }) => JSON.stringify(notice))}::text[]
    ) as given (uid, incident, notice)
    where owed.subscription = given.uid and owed.incident = given.incident
    returning subscription, former, notice::json`.execute(tx);
  await enqueueForFormer(tx, rows, now);
}

/** Queues each dispatch for every replica of its subscription, under one id. */
export async function enqueue(tx: Db, dispatches: Dispatch[], now: number): Promise<void> {
  if (dispatches.length === 0) return;
  const laneOf = ({ subscription, lane }: Dispatch): string =>
    receivers[subscription.kind].batch ? '' : lane;
  // A large event that many subscriptions hear of goes to the database once.
  const texts = new Map<string, number>();
  const textNumbers = dispatches.map(({ notice }) => {
    const text = JSON.stringify(notice);
    if (!texts.has(text)) texts.set(text, texts.size + 1);
    return texts.get(text);
  });
  await sql`
    insert into deliveries (id, subscription, replica, lane, kind, notice, created, next_attempt)
    select id, subscription, replica, lane, kind, notice::json, ${new Date(now)}, ${new Date(now)} from unnest(
      ${dispatches.map(() => randomUUID())}::uuid[],
      ${dispatches.map(({ subscription }) => subscription.uid)}::uuid[],
      ${dispatches.map(laneOf)}::text[],
      ${dispatches.map(({ notice }) => notice.kind)}::text[],
      ${textNumbers}::bigint[]
    ) with ordinality as given (id, subscription, lane, kind, number, place)
    join unnest(${[...texts.keys()]}::text[]) with ordinality as texts (notice, number) using (number)
    join subscription_health on uid = subscription
    order by place, replica`.execute(tx);
  await enqueueOwedResolves(tx, dispatches, now);

  for (const [{ uid, kind }] of groupBy(dispatches, (dispatch) => dispatch.subscription)) {
    const { gather } = receivers[kind];
    if (!gather) continue;
    await sql`
      update deliveries
      set next_attempt = least(${new Date(now + gather.quietMs)}, created + ${gather.mostMs}::int * interval '1 ms')
      where seq = (select min(seq) from deliveries where subscription = ${uid} and lane = '' and status = 'pending')
        and attempts = 0`.execute(tx);
  }
}

/**
 * Queues a refresh for each subscription that is due one and has none waiting. Returns how many.
 * It serves all orgs, so it waits for no row that one of them holds.
 */
export async function enqueueRefreshes({
  db,
  clock,
  settings,
}: Pick<Store, 'db' | 'clock'> & WithSettings): Promise<number> {
  const now = new Date(clock.now());
  const { rows } = await sql`
    with due as (
      update subscription_health as health set refresh_due = ${new Date(+now + settings.alertResendInterval)}
      where (uid, replica) in (
        select uid, replica from subscription_health join subscriptions using (uid)
        where refresh_due <= ${now} and (state ->> 'kind' = 'alertmanager' or (state ->> 'watchdog')::boolean)
        for no key update of subscription_health skip locked)
      returning uid, replica
    )
    insert into deliveries (subscription, replica, lane, kind, notice, created, next_attempt)
    select uid, replica, '', 'refresh', '{"kind":"refresh"}', ${now}, ${now} from due
    where not exists (
      select from deliveries
      where subscription = uid and replica = due.replica and lane = '' and status = 'pending' and kind = 'refresh')
    returning seq`.execute(db);
  return rows.length;
}
