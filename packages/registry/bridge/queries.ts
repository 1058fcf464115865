import { sql } from 'kysely';
import {
  RollcallError,
  type Source,
  type SourceState,
  type SourceStatus,
  type Sync,
  type SyncState,
  type SyncStatus,
} from '#contract';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';

interface Row<Kind, State, Status> {
  org: string;
  kind: Kind;
  state: State;
  created: Date;
  pruning: boolean;
  /** The end of its lease, and what the holder last said. */
  until: Date | null;
  status: Status | null;
}

/** An import source or a sync. */
export type Bridge = Row<'source', SourceState, SourceStatus> | Row<'sync', SyncState, SyncStatus>;
export type BridgeOf<Kind extends Bridge['kind']> = Extract<Bridge, { kind: Kind }>;

export async function readBridges<Kind extends Bridge['kind']>(
  db: Db,
  { org, kind, name }: { org: string; kind?: Kind; name?: string },
): Promise<BridgeOf<Kind>[]> {
  const { rows } = await sql<BridgeOf<Kind>>`
    select org, kind, state, created, pruning, until, status
    from bridges left join bridge_leases using (uid)
    where org = ${org} and kind = coalesce(${kind ?? null}, kind) and name = coalesce(${name ?? null}, name)
    order by name`.execute(db);
  return rows;
}

/** What nobody runs any more is not reported as well. */
function overrides(
  { until, status }: Bridge,
  now: number,
): { state: 'waiting'; message: string } | undefined {
  if (status && until && until.getTime() > now) return undefined;
  return { state: 'waiting', message: 'No process with the role bridge has reported on it.' };
}

export const toSource = (row: BridgeOf<'source'>, now: number): Source => ({
  ...row.state,
  created: row.created.toISOString(),
  status: {
    state: 'waiting',
    message: '',
    imported: 0,
    problems: [],
    ...row.status,
    ...overrides(row, now),
  },
});

export const toSync = (row: BridgeOf<'sync'>, now: number): Sync => ({
  ...row.state,
  created: row.created.toISOString(),
  status: {
    state: 'waiting',
    message: '',
    targets: [],
    ...row.status,
    ...overrides(row, now),
    ...(row.pruning && { state: 'pruning' }),
  },
});

export async function listSources(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
  name?: string,
): Promise<Source[]> {
  return (await readBridges(db, { org, kind: 'source', name })).map((row) =>
    toSource(row, clock.now()),
  );
}

export async function listSyncs(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
  name?: string,
): Promise<Sync[]> {
  return (await readBridges(db, { org, kind: 'sync', name })).map((row) =>
    toSync(row, clock.now()),
  );
}

function only<Found>([found]: Found[], kind: string, name: string): Found {
  if (found) return found;
  throw new RollcallError(
    'not_found',
    `No ${kind} is named ${name}. List ${kind}s to see the names.`,
  );
}

export const getSource = async (
  parts: Pick<Store, 'db' | 'clock'>,
  org: string,
  name: string,
): Promise<Source> => only(await listSources(parts, org, name), 'source', name);

export const getSync = async (
  parts: Pick<Store, 'db' | 'clock'>,
  org: string,
  name: string,
): Promise<Sync> => only(await listSyncs(parts, org, name), 'sync', name);
