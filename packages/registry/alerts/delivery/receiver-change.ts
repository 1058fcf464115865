import { sql } from 'kysely';
import type { Delivery, RollcallEvent, SubscriptionState } from '#contract';
import { groupBy } from '../../collections.ts';
import type { Store } from '../../store/parts.ts';
import type { Db } from '../../store/tables.ts';
import type { AlertNotice } from '../notice.ts';
import { laneOf } from '../routing/dispatcher.ts';
import type { Router } from '../routing/router.ts';
import { firingFor, type ClusterAlerts } from '../routing/state.ts';
import { enqueue, enqueueForFormer } from './enqueue.ts';

/** The uid under which a subscription's former destination is sealed. */
export const formerUid = (uid: string, receiverGeneration: number): string =>
  `${uid}/${receiverGeneration}`;

interface PastDelivery {
  notice: AlertNotice;
  status: Delivery['status'];
  /** The receiver that it went to, or is on its way to. Null while it waits. */
  receiver: number | null;
}

/** The last trigger and resolve of each incident, for each outcome and receiver, oldest first. */
async function pastDeliveries(tx: Db, uid: string): Promise<Map<string, PastDelivery[]>> {
  const { rows } = await sql<PastDelivery>`
    select notice, status, receiver from deliveries where seq in (
      select max(seq) from deliveries
      where subscription = ${uid} and kind in ('trigger', 'resolve') and former is null
      group by notice ->> 'incident', kind, status, receiver
    ) order by seq`.execute(tx);
  return groupBy(rows, ({ notice }) => notice.incident);
}

async function changeReceiver(
  tx: Db,
  subscription: SubscriptionState,
  former: number,
  clusters: ClusterAlerts[],
  now: number,
): Promise<void> {
  const past = await pastDeliveries(tx, subscription.uid);
  const firing = clusters.flatMap((one) =>
    firingFor(subscription.uid, [one]).map((notice) => ({
      subscription,
      lane: laneOf(one, notice),
      notice,
    })),
  );
  const stillFires = new Set(firing.map(({ notice }) => notice.incident));

  // Deliveries that still wait go to the new receiver, and need no repeat.
  const reachesNew = (incident: string): boolean => {
    const last = past.get(incident)?.at(-1);
    if (!last || last.status === 'failed') return false;
    return last.receiver === null || last.receiver === subscription.receiverGeneration;
  };
  // A trigger with no history is older than the retention, and is taken to have arrived.
  const openAtFormer = (incident: string): boolean => {
    const deliveries = past.get(incident);
    const last = deliveries?.findLast((one) => one.receiver === former && one.status !== 'failed');
    return !deliveries || last?.notice.kind === 'trigger';
  };

  const repeats = firing.filter(({ notice }) => !reachesNew(notice.incident));
  await enqueue(tx, repeats, now);
  await sql`
    insert into owed_resolves (subscription, former, incident)
    select ${subscription.uid}, ${former}, unnest(${[...stillFires].filter(openAtFormer)}::text[])
    on conflict do nothing`.execute(tx);
  const ended = [...past]
    .filter(([incident]) => !stillFires.has(incident) && openAtFormer(incident))
    .flatMap(([, deliveries]) => deliveries.findLast((one) => one.notice.kind === 'resolve') ?? [])
    .map(({ notice }) => ({ subscription: subscription.uid, former, notice }));
  await enqueueForFormer(tx, ended, now);
}

/**
 * Follows up each change of a URL or a routing key among events that the router has applied. The
 * new receiver gets what fires now, and the former one is owed a resolve for what it holds open.
 */
export async function followReceiverChanges(
  tx: Db,
  events: RollcallEvent[],
  router: Router,
  now: number,
): Promise<void> {
  for (const { type, data } of events) {
    if (type !== 'SubscriptionUpdated') continue;
    const former = data.previous.receiverGeneration;
    const subscription = router.state.subscriptions.find(({ uid }) => uid === data.uid);
    if (former !== undefined && subscription)
      await changeReceiver(tx, subscription, former, router.clusters, now);
  }
}

/** Destroys each former destination that is owed nothing more. */
export async function pruneFormerReceivers({ db }: Pick<Store, 'db'>): Promise<void> {
  await sql`
    delete from owed_resolves
    where not exists (select from subscription_health where uid = subscription)`.execute(db);
  // What is owed is known only once the notifier has read the change in the log.
  await sql`
    with seen as (
      select one ->> 'uid' as uid, generate_series(1, (one ->> 'receiverGeneration')::int - 1) as former
      from notifier_orgs, json_array_elements(desk -> 'subscriptions') as one
    )
    delete from secrets using seen
    where secrets.uid = seen.uid || '/' || seen.former
      and not exists (
        select from owed_resolves where subscription = seen.uid::uuid and former = seen.former)
      and not exists (
        select from deliveries
        where subscription = seen.uid::uuid and former = seen.former and status = 'pending')
  `.execute(db);
}
