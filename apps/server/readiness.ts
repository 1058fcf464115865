import { sql } from 'kysely';
import { RollcallError } from '#contract';
import { checkWritable } from '#registry/health';
import type { Tables } from '#registry/store';
import type { Role, Runtime } from '#runtime';

const refuse = (message: string) => (cause: unknown) =>
  Promise.reject(new RollcallError('unavailable', message, { cause }));

/**
 * Rejects while the process cannot do its work. The API answers reads from a read-only database
 * and needs no queue, so it stays in service through both. A prober that cannot record does not.
 */
export async function checkReady(runtime: Runtime<Tables>, roles: Role[]): Promise<void> {
  const { db, settings } = runtime;
  const servesApi = settings.roles.includes('api');
  await sql`select 1`.execute(db);
  if (!servesApi || settings.roles.includes('prober'))
    await checkWritable(db).catch(refuse('The database takes no writes.'));

  const queues = roles.flatMap((role) => role.queues);
  if (servesApi || queues.length === 0) return;
  const backend = await runtime.queueBackend();
  await Promise.all([backend.checkWritable?.(), ...queues.map((queue) => queue.depth())]).catch(
    refuse('The job queue is not available, or takes no writes.'),
  );
}
