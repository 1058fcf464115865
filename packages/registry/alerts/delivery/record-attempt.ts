import { sql } from 'kysely';
import type { Store } from '../../store/parts.ts';
import type { SendResult } from './http-sender.ts';
import type { DeliveryBatch } from './outbox.ts';
import { receivers } from './receivers/index.ts';

const LONGEST_BACK_OFF_MS = 60_000;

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

  const health = db
    .updateTable('subscription_health')
    .set((eb) => ({
      failures: delivered ? 0 : eb('failures', '+', 1),
      last_error: result.error,
      last_success: delivered ? new Date(now) : undefined,
      paused_until: pauseMs ? new Date(now + pauseMs) : undefined,
    }))
    .where((eb) => eb.and({ uid: subscription.uid, replica }));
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
