import { sql } from 'kysely';
import {
  RollcallError,
  type Source,
  type SourceCondition,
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
  conditions: SourceCondition[];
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
    select org, kind, state, created, pruning, conditions, until, status
    from bridges left join bridge_leases using (uid)
    where org = ${org} and kind = coalesce(${kind ?? null}, kind) and name = coalesce(${name ?? null}, name)
    order by name`.execute(db);
  return rows;
}

/** What nobody runs any more is not reported as well. */
const NOT_RUNNING = {
  state: 'waiting',
  message: 'No process with the role bridge has reported on it.',
} as const;

const isRunning = ({ until, status }: Bridge, now: number): boolean =>
  status !== null && until !== null && until.getTime() > now;

export const toSource = (row: BridgeOf<'source'>, now: number): Source => ({
  ...row.state,
  created: row.created.toISOString(),
  status: {
    state: 'waiting',
    message: '',
    imported: 0,
    problems: [],
    ...row.status,
    ...(!isRunning(row, now) && { ...NOT_RUNNING, reason: 'NotRunning', held: undefined }),
  },
  conditions: row.conditions,
});

const toSync = (row: BridgeOf<'sync'>, now: number): Sync => ({
  ...row.state,
  created: row.created.toISOString(),
  status: {
    state: 'waiting',
    message: '',
    targets: [],
    ...row.status,
    ...(!isRunning(row, now) && NOT_RUNNING),
    ...(row.pruning && { state: 'pruning' }),
  },
});

export async function listSources(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
): Promise<Source[]> {
  return (await readBridges(db, { org, kind: 'source' })).map((row) => toSource(row, clock.now()));
}

export async function listSyncs(
  { db, clock }: Pick<Store, 'db' | 'clock'>,
  org: string,
): Promise<Sync[]> {
  return (await readBridges(db, { org, kind: 'sync' })).map((row) => toSync(row, clock.now()));
}

export async function requireBridge<Kind extends Bridge['kind']>(
  db: Db,
  org: string,
  kind: Kind,
  name: string,
): Promise<BridgeOf<Kind>> {
  const [found] = await readBridges(db, { org, kind, name });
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
): Promise<Source> =>
  toSource(await requireBridge(parts.db, org, 'source', name), parts.clock.now());

export const getSync = async (
  parts: Pick<Store, 'db' | 'clock'>,
  org: string,
  name: string,
): Promise<Sync> => toSync(await requireBridge(parts.db, org, 'sync', name), parts.clock.now());
