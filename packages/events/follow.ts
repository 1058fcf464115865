import { sql } from 'kysely';
import { type Page, readPage } from './read.ts';
import type { Executor } from './schema.ts';

/** The size of a follower's page. It is small, since a follower may copy each event many times. */
const PAGE_BYTES = 256 * 1024;

/**
 * Takes the next page after a follower's checkpoint, and moves the checkpoint. What the caller
 * writes in the same transaction is therefore written once per event. The checkpoint stays locked
 * until the transaction ends, so replicas of one follower take turns.
 */
export async function takeUnseen(tx: Executor, follower: string, org: string): Promise<Page> {
  const { rows } = await sql<{ position: number }>`
    insert into log_checkpoints as checkpoint (follower, org, position)
    values (${follower}, ${org}, 0)
    on conflict (follower, org) do update set position = checkpoint.position
    returning position`.execute(tx);
  const after = rows[0]?.position ?? 0;
  const page = await readPage(tx, org, { after, bytes: PAGE_BYTES });
  const position = page.entries.at(-1)?.position ?? after;
  if (position > after) {
    await sql`
      update log_checkpoints set position = ${position}
      where follower = ${follower} and org = ${org}`.execute(tx);
  }
  return page;
}
