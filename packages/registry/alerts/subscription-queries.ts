import { type Selectable, sql } from 'kysely';
import {
  type Delivery,
  type DeliveryQuery,
  RollcallError,
  type Subscription,
  type SubscriptionState,
} from '#contract';
import type { Registry } from '../registry.ts';
import type { Db, Tables } from '../tables.ts';

/** A subscription shows as failing once this many attempts in a row have. */
export const FAILURES_SHOWN = 3;

const unknownSubscription = (name: string): RollcallError =>
  new RollcallError(
    'not_found',
    `No subscription is named ${name}. List subscriptions to see the names.`,
  );

export async function findSubscription(
  db: Db,
  org: string,
  name: string,
): Promise<SubscriptionState | undefined> {
  const query = db.selectFrom('subscriptions').select('state').where('org', '=', org);
  return (await query.where('name', '=', name).executeTakeFirst())?.state;
}

export async function requireSubscription(
  db: Db,
  org: string,
  name: string,
): Promise<SubscriptionState> {
  const subscription = await findSubscription(db, org, name);
  if (!subscription) throw unknownSubscription(name);
  return subscription;
}

async function readSubscriptions(db: Db, org: string, name?: string): Promise<Subscription[]> {
  const pending = sql<number>`(
    select count(*) from deliveries where subscription = subscriptions.uid and status = 'pending' and kind <> 'refresh')`;
  const rows = await db
    .selectFrom('subscriptions')
    .innerJoin('subscription_health as health', 'health.uid', 'subscriptions.uid')
    .select(['state', 'created', 'failures', 'last_error', 'last_success', pending.as('pending')])
    .where('org', '=', org)
    .$if(name !== undefined, (query) => query.where('name', '=', name ?? ''))
    .orderBy('name')
    .execute();
  return rows.map(({ state, created, failures, pending, last_error, last_success }) => ({
    ...state,
    created: created.toISOString(),
    status: {
      state: state.disabled ? 'disabled' : failures >= FAILURES_SHOWN ? 'failing' : 'ok',
      pending,
      failures,
      lastError: last_error,
      lastSuccess: last_success?.toISOString() ?? null,
    },
  }));
}

export const listSubscriptions = ({ db }: Registry, org: string): Promise<Subscription[]> =>
  readSubscriptions(db, org);

export async function getSubscription(
  { db }: { db: Db },
  org: string,
  name: string,
): Promise<Subscription> {
  const [subscription] = await readSubscriptions(db, org, name);
  if (!subscription) throw unknownSubscription(name);
  return subscription;
}

export function toDelivery({ notice, ...row }: Selectable<Tables['deliveries']>): Delivery[] {
  if (notice.kind === 'refresh') return [];
  const about =
    notice.kind === 'test'
      ? 'Test'
      : notice.kind === 'event'
        ? notice.event.type
        : notice.condition;
  return [
    {
      id: row.id,
      kind: notice.kind,
      cluster: 'cluster' in notice ? notice.cluster : null,
      about,
      status: row.status,
      attempts: row.attempts,
      lastError: row.last_error,
      created: row.created.toISOString(),
      finished: row.finished?.toISOString() ?? null,
      nextAttempt: row.status === 'pending' ? row.next_attempt.toISOString() : null,
    },
  ];
}

export async function listDeliveries(
  { db }: Registry,
  org: string,
  name: string,
  { status, limit }: DeliveryQuery,
): Promise<Delivery[]> {
  const { uid } = await requireSubscription(db, org, name);
  const rows = await db
    .selectFrom('deliveries')
    .selectAll()
    .where((eb) => eb.and({ subscription: uid, status }))
    .where('kind', '!=', 'refresh')
    .orderBy('seq', 'desc')
    .limit(limit)
    .execute();
  return rows.flatMap(toDelivery);
}

/** Across all orgs, for Rollcall's own metrics. */
export async function deliveryBacklog({
  db,
  clock,
}: Registry): Promise<{ pending: number; oldestSeconds: number; failing: number }> {
  const { rows } = await sql<{ pending: number; oldest: Date | null; failing: number }>`
    select count(*) as pending, min(created) as oldest,
      (select count(*) from subscription_health where failures >= ${FAILURES_SHOWN}) as failing
    from deliveries join (select uid, state from subscriptions) as owner on uid = subscription
    where status = 'pending' and not (state ->> 'disabled')::boolean`.execute(db);
  const { pending = 0, oldest, failing = 0 } = rows[0] ?? {};
  return { pending, failing, oldestSeconds: oldest ? (clock.now() - +oldest) / 1000 : 0 };
}
