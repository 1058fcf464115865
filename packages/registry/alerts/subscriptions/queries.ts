import { type Selectable, sql } from 'kysely';
import {
  type Delivery,
  type DeliveryQuery,
  keepFiringForOf,
  RollcallError,
  type Subscription,
  type SubscriptionState,
} from '#contract';
import { groupBy } from '../../collections.ts';
import type { Store } from '../../store/parts.ts';
import type { Db, Tables } from '../../store/tables.ts';
import type { Notice } from '../notice.ts';
import { aboutReplica } from './destination.ts';

/** A receiver is failing after 3 failed attempts in a row, or after one if it has never taken any. */
const isFailing = sql<boolean>`(failures >= case when last_success is null then 1 else 3 end)`;

const unknownSubscription = (name: string): RollcallError =>
  new RollcallError(
    'not_found',
    `No subscription is named ${name}. List subscriptions to see the names.`,
  );

/** Fills in what release 0.1.0 did not record. */
const withDefaults = (state: SubscriptionState): Required<SubscriptionState> => ({
  ...state,
  keepFiringFor: keepFiringForOf(state),
  receiverGeneration: state.receiverGeneration ?? 1,
});

export async function findSubscription(
  db: Db,
  org: string,
  name: string,
): Promise<Required<SubscriptionState> | undefined> {
  const query = db.selectFrom('subscriptions').select('state').where('org', '=', org);
  const row = await query.where('name', '=', name).executeTakeFirst();
  return row && withDefaults(row.state);
}

export async function requireSubscription(
  db: Db,
  org: string,
  name: string,
): Promise<Required<SubscriptionState>> {
  const subscription = await findSubscription(db, org, name);
  if (!subscription) throw unknownSubscription(name);
  return subscription;
}

type Status = Subscription['status'];

/** A subscription is as well as its worst replica. */
function overallStatus(replicas: Status[]): Status {
  const worst = replicas.reduce((one, other) => (other.failures > one.failures ? other : one));
  if (replicas.length === 1) return worst;
  const { lastError } = worst;
  return {
    ...worst,
    pending: replicas.reduce((sum, { pending }) => sum + pending, 0),
    lastError: lastError && aboutReplica(lastError, replicas.indexOf(worst), replicas.length),
    lastSuccess:
      replicas
        .flatMap(({ lastSuccess }) => lastSuccess ?? [])
        .sort()
        .at(-1) ?? null,
    replicas,
  };
}

async function readSubscriptions(db: Db, org: string, name?: string): Promise<Subscription[]> {
  const pending = sql<number>`(
    select count(*) from deliveries
    where subscription = subscriptions.uid and replica = health.replica and status = 'pending'
      and kind <> 'refresh' and former is null)`;
  const rows = await db
    .selectFrom('subscriptions')
    .innerJoin('subscription_health as health', 'health.uid', 'subscriptions.uid')
    .select(['state', 'created', 'failures', 'last_error', 'last_success', pending.as('pending')])
    .select(isFailing.as('failing'))
    .where('org', '=', org)
    .$if(name !== undefined, (query) => query.where('name', '=', name ?? ''))
    .orderBy('name')
    .orderBy('health.replica')
    .execute();
  const statusOf = (row: (typeof rows)[number]): Status => ({
    state: row.state.disabled ? 'disabled' : row.failing ? 'failing' : 'ok',
    pending: row.pending,
    failures: row.failures,
    lastError: row.last_error,
    lastSuccess: row.last_success?.toISOString() ?? null,
  });
  return [...groupBy(rows, ({ state }) => state.uid).values()].flatMap((replicas) =>
    replicas.slice(0, 1).map(({ state, created }) => ({
      ...withDefaults(state),
      created: created.toISOString(),
      status: overallStatus(replicas.map(statusOf)),
    })),
  );
}

export const listSubscriptions = (
  { db }: Pick<Store, 'db'>,
  org: string,
): Promise<Subscription[]> => readSubscriptions(db, org);

export async function getSubscription(
  { db }: { db: Db },
  org: string,
  name: string,
): Promise<Subscription> {
  const [subscription] = await readSubscriptions(db, org, name);
  if (!subscription) throw unknownSubscription(name);
  return subscription;
}

export function toDelivery(
  {
    notice,
    ...row
  }: Omit<
    Selectable<Tables['deliveries']>,
    'seq' | 'subscription' | 'lane' | 'kind' | 'leased' | 'receiver'
  >,
  replicated = false,
): Delivery[] {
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
      ...(replicated &&
        notice.kind !== 'test' &&
        row.former === null && { replica: row.replica + 1 }),
      ...(row.former !== null && { formerReceiver: true }),
      status: row.status,
      attempts: row.attempts,
      lastError: row.last_error,
      created: row.created.toISOString(),
      finished: row.finished?.toISOString() ?? null,
      nextAttempt: row.status === 'pending' ? row.next_attempt.toISOString() : null,
    },
  ];
}

/** An event may be large, and a list shows only its type. */
const briefNotice = sql<Notice>`case when kind <> 'event' then notice else json_build_object(
  'kind', kind, 'cluster', notice -> 'cluster', 'event', json_build_object('type', notice #> '{event,type}')) end`;

export async function listDeliveries(
  { db, limiters }: Pick<Store, 'db' | 'limiters'>,
  org: string,
  name: string,
  { status, limit }: DeliveryQuery,
): Promise<Delivery[]> {
  const { uid, status: health } = await getSubscription({ db }, org, name);
  const query = db
    .selectFrom('deliveries')
    .select(['id', 'replica', 'former', 'status', 'attempts', 'last_error'])
    .select(['created', 'finished', 'next_attempt', briefNotice.as('notice')])
    .where((eb) => eb.and({ subscription: uid, status }))
    .where('kind', '!=', 'refresh')
    .orderBy('seq', 'desc')
    .limit(limit);
  const rows = await limiters.reads.run(org, () => query.execute());
  return rows.flatMap((row) => toDelivery(row, health.replicas !== undefined));
}

/** Across all orgs, for Rollcall's own metrics. */
export async function deliveryBacklog({ db, clock }: Pick<Store, 'db' | 'clock'>): Promise<{
  pending: number;
  oldestSeconds: number;
  failing: number;
}> {
  const { rows } = await sql<{ pending: number; oldest: Date | null; failing: number }>`
    select count(*) as pending, min(created) as oldest,
      (select count(distinct uid) from subscription_health where ${isFailing}) as failing
    from deliveries join (select uid, state from subscriptions) as owner on uid = subscription
    where status = 'pending' and former is null and not (state ->> 'disabled')::boolean`.execute(
    db,
  );
  const { pending = 0, oldest, failing = 0 } = rows[0] ?? {};
  return { pending, failing, oldestSeconds: oldest ? (clock.now() - +oldest) / 1000 : 0 };
}
