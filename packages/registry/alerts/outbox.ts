import { sql } from 'kysely';
import type { SubscriptionState } from '#contract';
import { groupBy } from '../group-by.ts';
import type { Registry } from '../registry.ts';
import type { Db } from '../tables.ts';
import { channels } from './channels/index.ts';
import type { Notice } from './notice.ts';
import type { Dispatch } from './router.ts';

const LANES_AT_ONCE = 32;
/** An attempt is cut off well inside its lease, so a stalled notifier cannot send out of order. */
export const ATTEMPT_MS = 10_000;
const LEASE_MS = 15_000;
const GIVE_UP_MS = 3 * 24 * 3_600_000;

export interface Recipient {
  org: string;
  subscription: SubscriptionState;
}

/** Deliveries that go out in one attempt. The first holds the lease on their lane. */
export interface Parcel extends Recipient {
  items: { seq: number; id: string; notice: Notice }[];
  attempt: number;
}

export async function enqueue(tx: Db, dispatches: Dispatch[], now: number): Promise<void> {
  if (dispatches.length === 0) return;
  const laneOf = ({ subscription, lane }: Dispatch): string =>
    channels[subscription.kind].batch ? '' : lane;
  await sql`
    insert into deliveries (subscription, lane, kind, notice, created, next_attempt)
    select subscription, lane, kind, notice::json, ${new Date(now)}, ${new Date(now)} from unnest(
      ${dispatches.map(({ subscription }) => subscription.uid)}::uuid[],
      ${dispatches.map(laneOf)}::text[],
      ${dispatches.map(({ notice }) => notice.kind)}::text[],
      ${dispatches.map(({ notice }) => JSON.stringify(notice))}::text[]
    ) with ordinality as given (subscription, lane, kind, notice, place) order by place`.execute(
    tx,
  );

  for (const [{ uid, kind }] of groupBy(dispatches, (dispatch) => dispatch.subscription)) {
    const { gather } = channels[kind];
    if (!gather) continue;
    await sql`
      update deliveries
      set next_attempt = least(${new Date(now + gather.quietMs)}, created + ${gather.mostMs}::int * interval '1 ms')
      where seq = (select min(seq) from deliveries where subscription = ${uid} and status = 'pending')
        and attempts = 0`.execute(tx);
  }
}

/** Queues a refresh for each subscription that is due one and has none waiting. Returns how many. */
export async function enqueueRefreshes({ db, clock, settings }: Registry): Promise<number> {
  const now = new Date(clock.now());
  const { rows } = await sql`
    with due as (
      update subscription_health as health set refresh_due = ${new Date(+now + settings.alertResendInterval)}
      from subscriptions
      where subscriptions.uid = health.uid and refresh_due <= ${now}
        and (state ->> 'kind' = 'alertmanager' or (state ->> 'watchdog')::boolean)
      returning health.uid
    )
    insert into deliveries (subscription, lane, kind, notice, created, next_attempt)
    select uid, '', 'refresh', '{"kind":"refresh"}', ${now}, ${now} from due
    where not exists (
      select from deliveries where subscription = uid and lane = '' and status = 'pending' and kind = 'refresh')
    returning seq`.execute(db);
  return rows.length;
}

export async function retryNow(tx: Db, uid: string, now: Date): Promise<void> {
  await tx
    .updateTable('deliveries')
    .set({ next_attempt: now })
    .where((eb) => eb.and({ subscription: uid, status: 'pending', leased: false }))
    .execute();
  await tx
    .updateTable('subscription_health')
    .set({ paused_until: null })
    .where('uid', '=', uid)
    .execute();
}

/** The subscriptions with a delivery that is due. */
export async function dueRecipients({ db }: Registry, now: Date): Promise<Recipient[]> {
  const { rows } = await sql<Recipient>`
    select org, state as subscription from subscriptions join subscription_health using (uid)
    where not (state ->> 'disabled')::boolean and (paused_until is null or paused_until <= ${now})
      and exists (
        select from deliveries where subscription = uid and status = 'pending' and next_attempt <= ${now})
  `.execute(db);
  return rows;
}

/** Leases the first delivery of each lane that is due, as far as the subscription has room. */
export async function claimParcels(
  { db }: Registry,
  recipient: Recipient,
  now: Date,
): Promise<Parcel[]> {
  const { uid, kind } = recipient.subscription;
  const pending = sql`subscription = ${uid} and status = 'pending'`;
  const { rows } = await sql<Parcel['items'][number] & { attempts: number }>`
    with claimed as (
      select seq from deliveries as head
      where ${pending} and next_attempt <= ${now}
        and seq = (select min(seq) from deliveries where ${pending} and lane = head.lane)
      order by next_attempt, seq
      limit greatest(0, ${LANES_AT_ONCE} - (
        select count(*) from deliveries where ${pending} and leased and next_attempt > ${now}))
      for update skip locked
    )
    update deliveries set leased = true, attempts = attempts + 1, next_attempt = ${new Date(+now + LEASE_MS)}
    from claimed where deliveries.seq = claimed.seq
    returning deliveries.seq, id, notice, attempts`.execute(db);

  const { batch } = channels[kind];
  const parcels = rows.map(({ attempts, ...head }) => ({
    ...recipient,
    items: [head],
    attempt: attempts,
  }));
  if (!batch || !parcels[0]) return parcels;
  const items = await db
    .selectFrom('deliveries')
    .select(['seq', 'id', 'notice'])
    .where(sql<boolean>`${pending} and lane = ''`)
    .orderBy('seq')
    .limit(batch)
    .execute();
  return [{ ...parcels[0], items }];
}

/** When the next retry, lease, pause, refresh or held trigger comes due. */
export async function nextDue({ db }: Registry, now: Date): Promise<Date | null> {
  const { rows } = await sql<{ due: Date | null }>`
    select least(
      (select min(due) from notifier_clusters where due is not null),
      (select min(due) from subscription_health, lateral (values (paused_until), (refresh_due), (
        (select min(next_attempt) from deliveries
         where subscription = uid and status = 'pending' and next_attempt > ${now})
      )) as times (due) where due > ${now})
    ) as due`.execute(db);
  return rows[0]?.due ?? null;
}

/** Gives up on what has waited three days, and drops old history and that of removed subscriptions. */
export async function pruneDeliveries({ db, clock, settings }: Registry): Promise<void> {
  const now = clock.now();
  await db
    .updateTable('deliveries')
    .set({ status: 'failed', finished: new Date(now) })
    .where('status', '=', 'pending')
    .where('created', '<', new Date(now - GIVE_UP_MS))
    .execute();
  await db
    .deleteFrom('deliveries')
    .where('finished', '<', new Date(now - settings.deliveryRetention))
    .execute();
  await sql`
    delete from deliveries
    where status = 'pending' and not exists (select from subscription_health where uid = subscription)
  `.execute(db);
}
