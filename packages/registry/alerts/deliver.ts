import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { sql } from 'kysely';
import type { Delivery } from '#contract';
import type { AddressPolicy } from '#outbound';
import { policyFor } from '../access/orgs.ts';
import type { Registry } from '../registry.ts';
import { type Opened, openSecret } from '../secrets/vault.ts';
import { system, write } from '../write.ts';
import { channels } from './channels/index.ts';
import type { Destination } from './destination.ts';
import type { AlertNotice } from './notice.ts';
import { ATTEMPT_MS, claimParcels, type Parcel, type Recipient } from './outbox.ts';
import type { Posted, Poster } from './post.ts';
import { findSubscription, requireSubscription, toDelivery } from './subscription-queries.ts';
import { decideSubscriptionUpdate } from './subscription-rules.ts';

const LONGEST_BACK_OFF_MS = 60_000;

/** What the attempts for one subscription share. */
interface Route {
  poster: Poster;
  policy: AddressPolicy;
  destination: Opened<Destination>;
  signal: AbortSignal;
}

async function routeTo(
  registry: Registry,
  poster: Poster,
  { org, subscription }: Recipient,
  signal: AbortSignal,
): Promise<Route> {
  const destination = await openSecret<Destination>(registry, { org, uid: subscription.uid });
  return { poster, destination, signal, policy: await policyFor(registry, org) };
}

/** The alerts that a subscription was told of and that have not resolved. */
async function stillFiring(
  { db }: Registry,
  { org, subscription }: Recipient,
): Promise<AlertNotice[]> {
  const rows = await db
    .selectFrom('notifier_clusters')
    .select('state')
    .where('org', '=', org)
    .where((eb) => eb.ref('open'))
    .execute();
  return rows
    .flatMap(({ state }) => state.alerts)
    .flatMap(({ told: { [subscription.uid]: told }, reason, message, event }) =>
      told ? [{ ...told, kind: 'trigger' as const, reason, message, event }] : [],
    );
}

async function send(
  registry: Registry,
  route: Route,
  { items, ...recipient }: Parcel,
): Promise<Posted> {
  if ('problem' in route.destination)
    return { error: `The destination does not open: ${route.destination.problem}.` };
  const destination = route.destination.value;
  const messages = await channels[recipient.subscription.kind].render(items, {
    ...recipient,
    destination,
    now: registry.clock.now(),
    publicUrl: registry.entrance.url,
    resendMs: registry.settings.alertResendInterval,
    firing: () => stillFiring(registry, recipient),
  });
  const own = Object.entries(destination.headers).map(
    ([name, value]) => [name.toLowerCase(), value] as const,
  );
  for (const message of messages) {
    const headers = { ...Object.fromEntries(own), ...message.headers };
    const posted = await route.poster.post(route.policy, { ...message, headers }, route.signal);
    if (posted.error !== null) return posted;
  }
  return { error: null };
}

async function disable(registry: Registry, { org, subscription }: Recipient): Promise<void> {
  await write(registry, system(org, 'notifier'), async (writer) => {
    const current = await findSubscription(writer.tx, org, subscription.name);
    if (current?.uid !== subscription.uid || current.generation !== subscription.generation) return;
    await writer.append(decideSubscriptionUpdate(current, { ...current, disabled: true }));
  });
}

/** Records an attempt. Two statements, so that none holds a delivery while it waits for the subscription. */
async function record({ db, clock }: Registry, parcel: Parcel, posted: Posted): Promise<void> {
  const { subscription, items, attempt } = parcel;
  const { refusal, restMs } = channels[subscription.kind];
  const now = clock.now();
  const delivered = posted.error === null;
  const final = delivered || (refusal !== undefined && posted.status === refusal);
  const backOff = Math.min(500 * 2 ** attempt, LONGEST_BACK_OFF_MS) * (0.75 + Math.random() / 2);
  const pauseMs = delivered ? restMs : posted.retryAfterMs;

  await db
    .updateTable('subscription_health')
    .set((eb) => ({
      failures: delivered ? 0 : eb('failures', '+', 1),
      last_error: posted.error,
      last_success: delivered ? new Date(now) : undefined,
      paused_until: pauseMs ? new Date(now + pauseMs) : undefined,
    }))
    .where('uid', '=', subscription.uid)
    .execute();
  // A success counts whenever it is learned. A failure counts only while its lease is the latest.
  await sql`
    with done as (
      delete from deliveries where ${final} and kind = 'refresh' and seq = any(${items.map(({ seq }) => seq)}::bigint[])
    )
    update deliveries set
      status = ${delivered ? 'delivered' : final ? 'failed' : 'pending'},
      finished = ${final ? new Date(now) : null},
      last_error = coalesce(${posted.error}, last_error),
      attempts = case when seq = ${items[0]?.seq} then attempts else attempts + 1 end,
      next_attempt = ${new Date(now + backOff)}, leased = false
    where seq = any(${items.map(({ seq }) => seq)}::bigint[]) and status = 'pending'
      and not (${final} and kind = 'refresh')
      and (${delivered} or exists (select from deliveries where seq = ${items[0]?.seq} and attempts = ${attempt}))
  `.execute(db);
}

/** Starts an attempt on each of a subscription's lanes that is due. Each resolves to whether it delivered. */
export async function startDeliveries(
  registry: Registry,
  poster: Poster,
  recipient: Recipient,
): Promise<Promise<boolean>[]> {
  // The deadline starts before the lease does, so it ends first.
  const signal = AbortSignal.timeout(ATTEMPT_MS);
  setMaxListeners(0, signal);
  const parcels = await claimParcels(registry, recipient, new Date(registry.clock.now()));
  if (parcels.length === 0) return [];
  const route = await routeTo(registry, poster, recipient, signal);
  return parcels.map(async (parcel) => {
    const posted = await send(registry, route, parcel);
    if (posted.error !== null && posted.status === 410) await disable(registry, recipient);
    await record(registry, parcel, posted);
    return posted.error === null;
  });
}

/** Sends a test at once, past any queue, and enters it in the history. */
export async function sendTest(
  registry: Registry,
  poster: Poster,
  org: string,
  name: string,
): Promise<Delivery | undefined> {
  const { db, clock } = registry;
  const recipient = { org, subscription: await requireSubscription(db, org, name) };
  const route = await routeTo(registry, poster, recipient, AbortSignal.timeout(ATTEMPT_MS));
  const [id, notice, created] = [randomUUID(), { kind: 'test' } as const, new Date(clock.now())];
  const { error } = await send(registry, route, {
    ...recipient,
    items: [{ seq: 0, id, notice }],
    attempt: 1,
  });
  const row = await db
    .insertInto('deliveries')
    .values({
      id,
      subscription: recipient.subscription.uid,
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
