import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { sql } from 'kysely';
import type { Delivery } from '#contract';
import type { AddressPolicy } from '#outbound';
import type { WithPolicy } from '../../access/operator-policy.ts';
import { policyFor } from '../../access/orgs.ts';
import { type Opened, openSecret, type Vault } from '../../secrets/vault.ts';
import type { Store, WithSettings } from '../../store/parts.ts';
import { system, write } from '../../store/write.ts';
import type { AlertNotice } from '../notice.ts';
import { firingFor } from '../routing/state.ts';
import { aboutReplica, type Destination, urlsOf } from '../subscriptions/destination.ts';
import { findSubscription, requireSubscription, toDelivery } from '../subscriptions/queries.ts';
import { decideSubscriptionUpdate } from '../subscriptions/rules.ts';
import type { Posted, Poster } from './http-sender.ts';
import { ATTEMPT_MS, claimParcels, type Parcel, type Recipient } from './outbox.ts';
import { formerUid } from './receiver-change.ts';
import { channels } from './receivers/index.ts';
import { recordAttempt } from './record-attempt.ts';

export interface WithPublicUrl {
  /** Where clients reach Rollcall over TLS. Notifications link to the console there. */
  readonly publicUrl: string;
}

/** What the attempts for one subscription share. */
interface Route {
  poster: Poster;
  policy: AddressPolicy;
  destination: Opened<Destination>;
  signal: AbortSignal;
}

async function routeTo(
  registry: Vault & WithPolicy,
  poster: Poster,
  { org, uid }: { org: string; uid: string },
  signal: AbortSignal,
): Promise<Route> {
  const destination = await openSecret<Destination>(registry, { org, uid });
  return { poster, destination, signal, policy: await policyFor(registry, org) };
}

/** The alerts that a subscription was told of and that have not resolved. */
async function stillFiring(
  { db }: Pick<Store, 'db'>,
  { org, subscription }: Recipient,
): Promise<AlertNotice[]> {
  const rows = await db
    .selectFrom('notifier_clusters')
    .select('state')
    .where('org', '=', org)
    .where((eb) => eb.ref('open'))
    .execute();
  return firingFor(
    subscription.uid,
    rows.map(({ state }) => state),
  );
}

/**
 * Leaves out the triggers that another replica took and that have resolved since. A replica that
 * comes back would page again for each outage that it missed.
 */
async function withoutOutdated(
  { db }: Pick<Store, 'db'>,
  parcel: Parcel,
): Promise<Parcel['items']> {
  const { items, subscription } = parcel;
  const resolvedAt = new Map(
    items.flatMap(({ seq, notice }) => (notice.kind === 'resolve' ? [[notice.incident, seq]] : [])),
  );
  const resolved = items.filter(
    ({ seq, notice }) => notice.kind === 'trigger' && seq < (resolvedAt.get(notice.incident) ?? 0),
  );
  if (resolved.length === 0) return items;
  const { rows } = await sql<{ id: string }>`
    select id from deliveries where subscription = ${subscription.uid} and status = 'delivered'
      and id = any(${resolved.map(({ id }) => id)}::uuid[])`.execute(db);
  const taken = new Set(rows.map(({ id }) => id));
  return items.filter(({ id }) => !taken.has(id));
}

/** Sends a parcel to the one URL that its `replica` names. */
async function send(
  registry: Pick<Store, 'db' | 'clock'> & WithSettings & WithPublicUrl,
  route: Route,
  parcel: Parcel,
): Promise<Posted> {
  if ('problem' in route.destination)
    return { error: `The destination does not open: ${route.destination.problem}.` };
  const url = urlsOf(route.destination.value)[parcel.replica];
  if (url === undefined) return { error: 'The URL was removed from the subscription.' };
  const destination = { ...route.destination.value, url };
  const { org, subscription } = parcel;
  // A lone URL may have inherited the queue of a replica that was removed.
  const items =
    subscription.kind === 'alertmanager' ? await withoutOutdated(registry, parcel) : parcel.items;
  const messages = await channels[subscription.kind].render(items, {
    org,
    subscription,
    destination,
    now: registry.clock.now(),
    publicUrl: registry.publicUrl,
    resendMs: registry.settings.alertResendInterval,
    firing: () => stillFiring(registry, parcel),
  });
  const own = Object.entries(destination.headers).map(
    ([name, value]) => [name.toLowerCase(), value] as const,
  );
  for (const message of messages) {
    const headers = { ...Object.fromEntries(own), ...message.headers };
    const posted = await route.poster.post(
      org,
      route.policy,
      { ...message, headers },
      route.signal,
    );
    if (posted.error !== null) return posted;
  }
  return { error: null };
}

const replicasOf = ({ destination }: Route): number =>
  'value' in destination ? urlsOf(destination.value).length : 1;

/** Sends a parcel to every URL at once, and reports the first that failed. */
async function sendToAll(
  registry: Pick<Store, 'db' | 'clock'> & WithSettings & WithPublicUrl,
  route: Route,
  parcel: Parcel,
): Promise<Posted> {
  const count = replicasOf(route);
  const results = await Promise.all(
    Array.from({ length: count }, async (_, replica): Promise<Posted> => {
      const posted = await send(registry, route, { ...parcel, replica });
      return posted.error === null
        ? posted
        : { ...posted, error: aboutReplica(posted.error, replica, count) };
    }),
  );
  return results.find(({ error }) => error !== null) ?? { error: null };
}

async function disable(registry: Store, { org, subscription }: Recipient): Promise<void> {
  await write(registry, system(org, 'notifier'), async (writer) => {
    const current = await findSubscription(writer.tx, org, subscription.name);
    if (current?.uid !== subscription.uid || current.generation !== subscription.generation) return;
    await writer.append(decideSubscriptionUpdate(current, { ...current, disabled: true }));
  });
}

/** Starts an attempt on each of a subscription's lanes that is due. Each resolves to whether it delivered. */
export async function startDeliveries(
  registry: Store & Vault & WithPolicy & WithSettings & WithPublicUrl,
  poster: Poster,
  recipient: Recipient,
): Promise<Promise<boolean>[]> {
  // The deadline starts before the lease does, so it ends first.
  const signal = AbortSignal.timeout(ATTEMPT_MS);
  setMaxListeners(0, signal);
  const parcels = await claimParcels(registry, recipient, new Date(registry.clock.now()));
  if (parcels.length === 0) return [];
  const { org, subscription } = recipient;
  const current = await routeTo(registry, poster, { org, uid: subscription.uid }, signal);

  async function attempt(parcel: Parcel): Promise<Posted> {
    if (parcel.former !== null) {
      const uid = formerUid(subscription.uid, parcel.former);
      return sendToAll(registry, await routeTo(registry, poster, { org, uid }, signal), parcel);
    }
    const posted = await send(registry, current, parcel);
    // One replica's answer must not stop the others.
    if (posted.error !== null && posted.status === 410 && replicasOf(current) === 1)
      await disable(registry, recipient);
    return posted;
  }

  return parcels.map(async (parcel) => {
    const posted = await attempt(parcel);
    await registry.limiters.deliveries.run(org, () => recordAttempt(registry, parcel, posted));
    return posted.error === null;
  });
}

/** Sends a test at once, past any queue, and enters it in the history. */
export async function sendTest(
  registry: Pick<Store, 'clock'> & Vault & WithPolicy & WithSettings & WithPublicUrl,
  poster: Poster,
  org: string,
  name: string,
): Promise<Delivery | undefined> {
  const { db, clock } = registry;
  const subscription = await requireSubscription(db, org, name);
  const { uid } = subscription;
  const route = await routeTo(registry, poster, { org, uid }, AbortSignal.timeout(ATTEMPT_MS));
  const [id, notice, created] = [randomUUID(), { kind: 'test' } as const, new Date(clock.now())];
  const { error } = await sendToAll(registry, route, {
    org,
    subscription,
    replica: 0,
    former: null,
    items: [{ seq: 0, id, notice }],
    attempt: 1,
  });
  const row = await db
    .insertInto('deliveries')
    .values({
      id,
      subscription: uid,
      lane: '',
      kind: 'test',
      notice: JSON.stringify(notice),
      status: error === null ? 'delivered' : 'failed',
      attempts: 1,
      last_error: error,
      created,
      finished: new Date(clock.now()),
      next_attempt: created,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  return toDelivery(row)[0];
}
