import { RollcallError, type RollcallEvent } from '#contract';
import { type Author, LogWriter } from '#events';
import { describe, type Draft } from './events.ts';
import type { Store } from './parts.ts';
import type { Tx } from './tables.ts';

const MAX_WAITING_WRITES = 2000;

export type Writer = LogWriter<Tx, Draft>;

export type { Author };

export const system = (org: string, role: string): Author => ({ org, actor: `system:${role}` });

/** Locks an org's log for the rest of a transaction, and returns the writer that appends to it. */
export function lockLog(
  { projections }: Pick<Store, 'projections'>,
  tx: Tx,
  author: Author,
): Promise<Writer> {
  async function project(tx: Tx, events: RollcallEvent[]): Promise<void> {
    for (const projection of projections) await projection.project(tx, events);
  }
  return LogWriter.lock<Tx, Draft>(tx, author, { describe, project });
}

/** Waits for one of the org's write slots. Rollcall's own loops bound their writes themselves. */
async function queued<T>(
  { limiters }: Pick<Store, 'limiters'>,
  { org, actor }: Author,
  transaction: () => Promise<T>,
): Promise<T> {
  if (limiters.writes.pending(org) >= MAX_WAITING_WRITES && !actor.startsWith('system:')) {
    throw new RollcallError(
      'rate_limited',
      `${MAX_WAITING_WRITES} changes of this org are waiting. Send fewer at once.`,
    );
  }
  return limiters.writes.run(org, transaction);
}

/**
 * Runs work in one transaction that holds the org's log. Slow work comes before: in here there is
 * no network call and no sealing, and every query goes through `writer.tx`.
 */
export async function write<T>(
  parts: Store,
  author: Author,
  work: (writer: Writer) => Promise<T>,
): Promise<T> {
  const stopTimer = parts.writeSeconds.startTimer();
  const result = await queued(parts, author, () =>
    parts.db.transaction().execute(async (tx) => work(await lockLog(parts, tx, author))),
  );
  stopTimer();
  return result;
}

/** Runs work as `write` does, and then rolls it back. */
export function writeDryRun<T>(
  parts: Store,
  author: Author,
  work: (writer: Writer) => Promise<T>,
): Promise<T> {
  return queued(parts, author, async () => {
    const tx = await parts.db.startTransaction().execute();
    try {
      return await work(await lockLog(parts, tx, author));
    } finally {
      await tx.rollback().execute();
    }
  });
}
