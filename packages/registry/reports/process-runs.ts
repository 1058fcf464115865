// While no process runs, nothing can mark a cluster Unknown. So each records when it did run.
import { randomUUID } from 'node:crypto';
import type { Interval } from '../alerts/schedule.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { Intervals } from './intervals.ts';

declare module '../store/tables.ts' {
  interface StateTables {
    /** From when to when a process ran, and could write, without a break. */
    process_runs: { id: string; since: Date; until: Date };
  }
}

type Parts = Pick<Store, 'db' | 'clock'> & WithSettings;

/** A shorter pause would not make a cluster stale either. */
const breakMs = ({ settings }: WithSettings): number => Math.max(settings.staleAfter, 5000);

/** Returns a task that extends this process's run. After a break, as when frozen, it starts another. */
export function createRunRecorder(parts: Parts): () => Promise<void> {
  let run: { id: string; since: Date; until: Date } | undefined;
  return async () => {
    const until = new Date(parts.clock.now());
    const next =
      run && +until - +run.until <= breakMs(parts)
        ? { ...run, until }
        : { id: randomUUID(), since: until, until };
    await parts.db
      .insertInto('process_runs')
      .values(next)
      .onConflict((conflict) => conflict.column('id').doUpdateSet({ until }))
      .execute();
    run = next;
  };
}

/** The times in a period in which no process ran. */
export async function readGaps(parts: Parts, period: Interval): Promise<Intervals> {
  const now = parts.clock.now();
  const runs = await parts.db
    .selectFrom('process_runs')
    .select(['since', 'until'])
    .where('until', '>=', new Date(period.start - breakMs(parts)))
    .orderBy('since')
    .execute();
  const gaps: Interval[] = [];
  let covered = Math.max(0, period.start - breakMs(parts));
  for (const { since, until } of runs) {
    gaps.push({ start: covered, end: +since });
    covered = Math.max(covered, +until);
  }
  // The last run is extended only every few seconds.
  if (now - covered > breakMs(parts)) gaps.push({ start: covered, end: now });
  return new Intervals(gaps);
}
