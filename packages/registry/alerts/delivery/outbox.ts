import { sql } from 'kysely';
import type { SubscriptionState } from '#contract';
import type { Store, WithSettings } from '../../store/parts.ts';
import type { Db } from '../../store/tables.ts';
import type { Notice } from '../notice.ts';
import { receivers } from './receivers/index.ts';

const LANES_AT_ONCE = 32;
/** An org's subscriptions get equal parts of this, so receivers that hang leave the others theirs. */
const LANES_PER_ORG = 500;
const BATCH_BYTES = 16 * 2 ** 20;
/** What is overdue by more belongs to an org whose log cannot be followed, and must hide no other's. */
const OVERDUE_MS = 1000;
/** An attempt is cut off well inside its lease, so a stalled notifier cannot send out of order. */
export const ATTEMPT_MS = 10_000;
const LEASE_MS = 15_000;
const GIVE_UP_MS = 3 * 24 * 3_600_000;
/** A receiver that was replaced is often gone for good. */
const GIVE_UP_ON_FORMER_MS = 3_600_000;

/** One URL of a subscription. Each has its own queue, so one that is down holds up no other. */
export interface Recipient {
  org: string;
  subscription: SubscriptionState;
  replica: number;
}

/** Deliveries that go out in one attempt. The first holds the lease on their lane. */
export interface DeliveryBatch extends Recipient {
  items: { seq: number; id: string; notice: Notice }[];
  attempt: number;
  /** The generation of the replaced receiver that these go to, if they do. */
  former: number | null;
}

/** Gives a subscription this many queues, each due a refresh. Those beyond the count are dropped. */
export async function setReplicas(tx: Db, uid: string, count: number, now: Date): Promise<void> {
  await sql`
    delete from deliveries
    where subscription = ${uid} and replica >= ${count} and status = 'pending'`.execute(tx);
  await sql`delete from subscription_health where uid = ${uid} and replica >= ${count}`.execute(tx);
  await sql`
    insert into subscription_health (uid, replica, refresh_due)
    select ${uid}, generate_series(0, ${count}::int - 1), ${now}
    on conflict (uid, replica) do update set refresh_due = excluded.refresh_due`.execute(tx);
}

/** What was learned of one receiver says nothing of the next. */
export async function forgetHealth(tx: Db, uid: string): Promise<void> {
  await tx
    .updateTable('subscription_health')
    .set({ failures: 0, last_error: null, last_success: null })
    .where('uid', '=', uid)
    .execute();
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

const dueAt = (now: Date) => sql`
  subscriptions join subscription_health as health using (uid)
  where not (state ->> 'disabled')::boolean and (paused_until is null or paused_until <= ${now})
    and exists (
      select from deliveries
      where subscription = uid and replica = health.replica and status = 'pending' and next_attempt <= ${now})`;

/** The orgs with a delivery that is due. */
export async function orgsToSendFor({ db }: Pick<Store, 'db'>, now: Date): Promise<string[]> {
  const { rows } = await sql<{ org: string }>`select distinct org from ${dueAt(now)}`.execute(db);
  return rows.map(({ org }) => org);
}

/** An org's subscriptions with a delivery that is due. */
export async function dueRecipients(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
): Promise<Recipient[]> {
  const { rows } = await sql<Recipient>`
    select org, state as subscription, replica from ${dueAt(new Date(clock.now()))} and org = ${org}
  `.execute(db);
  return rows;
}

/** Leases the first delivery of each lane that is due, as far as the subscription has room. */
export async function claimBatches(
  { db }: Pick<Store, 'db'>,
  recipient: Recipient,
  now: Date,
): Promise<DeliveryBatch[]> {
  const { uid, kind, receiverGeneration = 1 } = recipient.subscription;
  const pending = sql`subscription = ${uid} and replica = ${recipient.replica} and status = 'pending'`;
  const lanes = sql`least(${LANES_AT_ONCE}::int, ${LANES_PER_ORG}::int / (
    select greatest(1, count(*)) from subscriptions where org = ${recipient.org}))`;
  const { rows } = await sql<
    DeliveryBatch['items'][number] & { attempts: number; lane: string; former: number | null }
  >`
    with claimed as (
      select seq from deliveries as head
      where ${pending} and next_attempt <= ${now}
        and seq = (select min(seq) from deliveries where ${pending} and lane = head.lane)
      order by next_attempt, seq
      limit greatest(0, ${lanes} - (
        select count(*) from deliveries where ${pending} and leased and next_attempt > ${now}))
      for update skip locked
    )
    update deliveries set leased = true, receiver = ${receiverGeneration},
      attempts = attempts + 1, next_attempt = ${new Date(+now + LEASE_MS)}
    from claimed where deliveries.seq = claimed.seq
    returning deliveries.seq, id, notice, attempts, lane, former`.execute(db);

  const { batch } = receivers[kind];
  const batches: DeliveryBatch[] = [];
  for (const { attempts, lane, former, ...head } of rows) {
    const whole = sql<DeliveryBatch['items'][number]>`
      with waiting as (
        select seq, sum(octet_length(notice::text)) over (order by seq) as bytes
        from deliveries where ${pending} and lane = ${lane} order by seq limit ${batch}
      ), taken as (
        update deliveries set receiver = ${receiverGeneration}
        where seq in (select seq from waiting where bytes <= ${BATCH_BYTES} or seq = ${head.seq})
        returning seq, id, notice
      ) select * from taken order by seq`;
    const items = batch ? (await whole.execute(db)).rows : [head];
    batches.push({ ...recipient, items, attempt: attempts, former });
  }
  return batches;
}

/** When the next retry, lease, pause, refresh or held trigger comes due. */
export async function nextDue({ db }: Pick<Store, 'db'>, now: Date): Promise<Date | null> {
  const { rows } = await sql<{ due: Date | null }>`
    select least(
      (select min(due) from notifier_clusters where due > ${new Date(+now - OVERDUE_MS)}),
      (select min(due) from subscription_health, lateral (values (paused_until), (refresh_due), (
        (select min(next_attempt) from deliveries
         where subscription = uid and status = 'pending' and next_attempt > ${now})
      )) as times (due) where due > ${now})
    ) as due`.execute(db);
  return rows[0]?.due ?? null;
}

/** Gives up on what has waited three days, and drops old history and that of removed subscriptions. */
export async function pruneDeliveries({
  db,
  clock,
  settings,
}: Pick<Store, 'db' | 'clock'> & WithSettings): Promise<void> {
  const now = clock.now();
  await db
    .updateTable('deliveries')
    .set({ status: 'failed', finished: new Date(now) })
    .where('status', '=', 'pending')
    .where((eb) =>
      eb.or([
        eb('created', '<', new Date(now - GIVE_UP_MS)),
        eb('created', '<', new Date(now - GIVE_UP_ON_FORMER_MS)).and('former', 'is not', null),
      ]),
    )
    .execute();
  await db
    .deleteFrom('deliveries')
    .where('finished', '<', new Date(now - settings.deliveryRetention))
    .execute();
  await sql`
    delete from deliveries
    where status = 'pending' and not exists (
      select from subscription_health where uid = subscription and replica = deliveries.replica)
  `.execute(db);
}
