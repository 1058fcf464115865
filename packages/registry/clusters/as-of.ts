import { type AsOf, RollcallError } from '#contract';
import { positionAt, readHead, readLatest, scanEntries } from '#events';
import { parseEntry, stateTopics } from '../store/events.ts';
import type { Db } from '../store/tables.ts';
import { applyEvents, type Fleet } from './cluster-state.ts';

const BATCH = 500;

export function beyondHead(position: number, head: number): RollcallError {
  return new RollcallError(
    'position_gone',
    `Position ${position} lies beyond the end of the log, ${head}. ` +
      'If a backup was restored, list again and go on from the position that the list gives.',
  );
}

export async function resolveAsOf(db: Db, org: string, asOf: AsOf): Promise<number> {
  if (typeof asOf === 'string') return positionAt(db, org, new Date(asOf));
  const head = await readHead(db, org);
  if (asOf > head.position) throw beyondHead(asOf, head.position);
  return asOf;
}

/**
 * The fleet, or some names of it, at a position. Registrations, updates and removals are replayed.
 * Of conditions, inventories and rotations, which are most of a log, only the last of each is read.
 */
export async function fleetAt(
  db: Db,
  org: string,
  position: number,
  only?: string[],
): Promise<Fleet> {
  const fleet: Fleet = new Map();
  for await (const page of scanEntries(db, org, {
    before: position + 1,
    topic: '',
    subjects: only,
  })) {
    applyEvents(fleet, page.map(parseEntry));
  }
  const names = [...fleet.keys()];
  const topics = await stateTopics(db, org);
  for (let start = 0; start < names.length; start += BATCH) {
    const subjects = names.slice(start, start + BATCH);
    const latest = await readLatest(db, org, { subjects, topics, position });
    applyEvents(fleet, latest.map(parseEntry));
  }
  return fleet;
}
