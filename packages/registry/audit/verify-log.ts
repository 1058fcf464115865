import { LogBroken, verifyStoredLog } from '#events';
import { describe } from '../store/events.ts';
import type { Store } from '../store/parts.ts';
import { type StoredEvent, upcast } from '../store/upcast.ts';

const PROGRESS_STEP = 500;

/** Where an org's log ends, or the first thing that is wrong with it. */
export type LogVerdict = { org: string; position: number } & (
  { hash: string } | { problem: string }
);

/** Checks an org's log as the database holds it. It takes no lock, so writers go on. */
export async function verifyOrgLog(
  { db }: Pick<Store, 'db'>,
  org: string,
  progress: (position: number) => void,
): Promise<LogVerdict> {
  try {
    const last = await verifyStoredLog(db, org, (entry) => {
      if (entry.position % PROGRESS_STEP === 0) progress(entry.position);
      const stored = JSON.parse(entry.line) as StoredEvent;
      const event = upcast(stored);
      return { ...event, ...describe(event), version: stored.version };
    });
    return { org, ...last };
  } catch (error) {
    if (!(error instanceof LogBroken)) throw error;
    return { org, position: error.position, problem: error.message };
  }
}
