import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import DataLoader from 'dataloader';
import { sql } from 'kysely';
import type { Delivery } from '#contract';
import type { AddressPolicy } from '#outbound';
import type { WithPolicy } from '../../access/operator-policy.ts';
import type { Principal } from '../../access/principal.ts';
import { policyFor } from '../../access/orgs.ts';
import { type Opened, openSecret, type Vault } from '../../secrets/vault.ts';
import type { Store, WithSettings } from '../../store/parts.ts';
import { system, write } from '../../store/write.ts';
import type { AlertNotice } from '../notice.ts';
import { firingFor } from '../routing/state.ts';
import { aboutReplica, type Destination, urlsOf } from '../subscriptions/destination.ts';
import { findSubscription, requireSubscription, toDelivery } from '../subscriptions/queries.ts';
import { checkControl, decideSubscriptionUpdate } from '../subscriptions/rules.ts';
import type { SendResult, HttpSender } from './http-sender.ts';
import { ATTEMPT_MS, claimBatches, type DeliveryBatch, type Recipient } from './outbox.ts';
import { formerUid } from './receiver-change.ts';
import { receivers } from './receivers/index.ts';
import { recordAttempt, recordTest } from './record-attempt.ts';

export interface WithPublicUrl {
  /** Where clients reach Rollcall over TLS. Notifications link to the console there. */
  readonly publicUrl: string;
}

const GATHER_MS = 5;

/** What the attempts for one subscription share. */
interface Route {
  httpSender: HttpSender;
  policy: AddressPolicy;
  destination: Opened<Destination>;
  signal: AbortSignal;
}

async function routeTo(
  parts: Vault & WithPolicy,
  httpSender: HttpSender,
  { org, uid }: { org: string; uid: string },
  signal: AbortSignal,
): Promise<Route> {
  const destination = await openSecret<Destination>(parts, { org, uid });
  return { httpSender, destination, signal, policy: await policyFor(parts, org) };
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
  batch: DeliveryBatch,
): Promise<DeliveryBatch['items']> {
  const { items, subscription } = batch;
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

/** Sends a batch to the one URL that its `replica` names. */
async function send(
  parts: Pick<Store, 'db' | 'clock'> & WithSettings & WithPublicUrl,
  route: Route,
  batch: DeliveryBatch,
): Promise<SendResult> {
  if ('problem' in route.destination)
    return { error: `The destination does not open: ${route.destination.problem}.` };
  const url = urlsOf(route.destination.value)[batch.replica];
  if (url === undefined) return { error: 'The URL was removed from the subscription.' };
  const destination = { ...route.destination.value, url };
  const { org, subscription } = batch;
  // A lone URL may have inherited the queue of a replica that was removed.
  const items =
    subscription.kind === 'alertmanager' ? await withoutOutdated(parts, batch) : batch.items;
  const messages = await receivers[subscription.kind].render(items, {
    org,
    subscription,
    destination,
    now: parts.clock.now(),
    publicUrl: parts.publicUrl,
    resendMs: parts.settings.alertResendInterval,
    firing: () => stillFiring(parts, batch),
  });
  const own = Object.entries(destination.headers).map(
    ([name, value]) => [name.toLowerCase(), value] as const,
  );
  for (const message of messages) {
    const headers = { ...Object.fromEntries(own), ...message.headers };
    const result = await route.httpSender.post(
      org,
      route.policy,
      { ...message, headers },
      route.signal,
    );
    if (result.error !== null) return result;
  }
  return { error: null };
}

const replicasOf = ({ destination }: Route): number =>
  'value' in destination ? urlsOf(destination.value).length : 1;

/** Sends a batch to every URL at once. */
function sendToAll(
  parts: Pick<Store, 'db' | 'clock'> & WithSettings & WithPublicUrl,
  route: Route,
  batch: DeliveryBatch,
): Promise<SendResult[]> {
  return Promise.all(
    Array.from({ length: replicasOf(route) }, (_, replica) =>
      send(parts, route, { ...batch, replica }),
    ),
  );
}

function firstFailure(results: SendResult[]): SendResult {
  for (const [replica, result] of results.entries()) {
    if (result.error !== null)
      return { ...result, error: aboutReplica(result.error, replica, results.length) };
  }
  return { error: null };
}

async function disable(parts: Store, { org, subscription }: Recipient): Promise<void> {
  await write(parts, system(org, 'notifier'), async (writer) => {
    const current = await findSubscription(writer.tx, org, subscription.name);
    if (current?.uid !== subscription.uid || current.generation !== subscription.generation) return;
    await writer.append(decideSubscriptionUpdate(current, { ...current, disabled: true }));
  });
}

/** Starts an attempt on each of a subscription's lanes that is due. Each resolves to whether it delivered. */
export async function startDeliveries(
  parts: Store & Vault & WithPolicy & WithSettings & WithPublicUrl,
  httpSender: HttpSender,
  recipient: Recipient,
): Promise<Promise<boolean>[]> {
  // The deadline starts before the lease does, so it ends first.
  const signal = AbortSignal.timeout(ATTEMPT_MS);
  setMaxListeners(0, signal);
  const batches = await claimBatches(parts, recipient, new Date(parts.clock.now()));
  if (batches.length === 0) return [];
  const { org, subscription } = recipient;
  const current = await routeTo(parts, httpSender, { org, uid: subscription.uid }, signal);

  async function attempt(batch: DeliveryBatch): Promise<SendResult> {
    if (batch.former !== null) {
      const uid = formerUid(subscription.uid, batch.former);
      const former = await routeTo(parts, httpSender, { org, uid }, signal);
      return firstFailure(await sendToAll(parts, former, batch));
    }
    const result = await send(parts, current, batch);
    // One replica's answer must not stop the others.
    if (result.error !== null && result.status === 410 && replicasOf(current) === 1)
      await disable(parts, recipient);
    return result;
  }

  const record = (some: readonly DeliveryBatch[], result: SendResult): Promise<void> =>
    parts.limiters.deliveries.run(org, () => recordAttempt(parts, some, result));
  // In a large outage, a commit for each delivery would take longer than sending them.
  const successes = new DataLoader<DeliveryBatch, void>(
    (some) => record(some, { error: null }).then(() => some.map(() => undefined)),
    { cache: false, batchScheduleFn: (run) => setTimeout(run, GATHER_MS) },
  );
  return batches.map(async (batch) => {
    const result = await attempt(batch);
    if (result.error === null && batch.former === null) await successes.load(batch);
    else await record([batch], result);
    return result.error === null;
  });
}

/** Sends a test at once, past any queue, and enters it in the history and the health. */
export async function sendTest(
  parts: Pick<Store, 'clock'> & Vault & WithPolicy & WithSettings & WithPublicUrl,
  httpSender: HttpSender,
  principal: Principal,
  name: string,
): Promise<Delivery | undefined> {
  const { db, clock } = parts;
  const { org } = principal;
  const subscription = await requireSubscription(db, org, name);
  checkControl(principal, subscription);
  const { uid } = subscription;
  const route = await routeTo(parts, httpSender, { org, uid }, AbortSignal.timeout(ATTEMPT_MS));
  const [id, notice, created] = [randomUUID(), { kind: 'test' } as const, new Date(clock.now())];
  const results = await sendToAll(parts, route, {
    org,
    subscription,
    replica: 0,
    former: null,
    items: [{ seq: 0, id, notice }],
    attempt: 1,
  });
  await recordTest(parts, uid, results);
  const { error } = firstFailure(results);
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
