import { sql } from 'kysely';
import type { Store } from '../../store/parts.ts';
import type { SendResult } from './http-sender.ts';
import type { DeliveryBatch } from './outbox.ts';
import { receivers } from './receivers/index.ts';

const LONGEST_BACK_OFF_MS = 60_000;

/** The update that counts one attempt in the health of one of a subscription's URLs. */
function countAttempt(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  uid: string,
  replica: number,
  { error }: SendResult,
) {
  return db
    .updateTable('subscription_health')
    .set((eb) => ({
      failures: error === null ? 0 : eb('failures', '+', 1),
      last_error: error,
      last_success: error === null ? new Date(clock.now()) : undefined,
    }))
    .where((eb) => eb.and({ uid, replica }));
}

/** Counts a test at each URL. One that passes does not speak for a delivery that still fails there. */
export async function recordTest(
  parts: Pick<Store, 'db' | 'clock'>,
  uid: string,
  results: SendResult[],
): Promise<void> {
  for (const [replica, result] of results.entries()) {
    const noneFails = sql<boolean>`not exists (
      select from deliveries where subscription = ${uid} and replica = ${replica}
        and status = 'pending' and former is null and last_error is not null)`;
    await countAttempt(parts, uid, replica, result)
      .$if(result.error === null, (update) => update.where(noneFails))
      .execute();
  }
}

/**
 * Records a failed attempt, or successful ones to one receiver. Two statements, so that none holds a
 * delivery while it waits for the subscription.
 */
export async function recordAttempt(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  batches: readonly DeliveryBatch[],
  result: SendResult,
): Promise<void> {
  if (!batches[0]) return;
  const { subscription, replica, attempt, former } = batches[0];
  const items = batches.flatMap((batch) => batch.items);
  const heads = batches.map((batch) => batch.items[0]?.seq);
  const { refusal, restMs } = receivers[subscription.kind];
  const now = clock.now();
  const delivered = result.error === null;
  const gone = !delivered && former !== null && result.status === 410;
  const final = delivered || gone || (refusal !== undefined && result.status === refusal);
  const backOff = Math.min(500 * 2 ** attempt, LONGEST_BACK_OFF_MS) * (0.75 + Math.random() / 2);
  const pauseMs = delivered ? restMs : result.retryAfterMs;

  const health = countAttempt({ db, clock }, subscription.uid, replica, result).set({
    paused_until: pauseMs ? new Date(now + pauseMs) : undefined,
  });
  if (former === null) await health.execute();
  // A success counts whenever it is learned. A failure counts only while its lease is the latest.
  await sql`
    with done as (
      delete from deliveries where ${final} and kind = 'refresh' and seq = any(${items.map(({ seq }) => seq)}::bigint[])
    )
    update deliveries set
      status = ${delivered ? 'delivered' : final ? 'failed' : 'pending'},
      finished = ${final ? new Date(now) : null},
      last_error = coalesce(${result.error}, last_error),
      attempts = case when seq = any(${heads}::bigint[]) then attempts else attempts + 1 end,
      receiver = case when ${final} then ${subscription.receiverGeneration ?? 1}::int end,
      next_attempt = ${new Date(now + backOff)}, leased = false
    where seq = any(${items.map(({ seq }) => seq)}::bigint[]) and status = 'pending'
      and not (${final} and kind = 'refresh')
      and (${delivered} or exists (select from deliveries where seq = ${heads[0]} and attempts = ${attempt}))
  `.execute(db);
}
