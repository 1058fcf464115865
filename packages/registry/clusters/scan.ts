import { sql } from 'kysely';
import { type BadPath, RollcallError } from '#contract';
import type { Db } from '../store/tables.ts';
import type { ClusterState } from './cluster-state.ts';
import { maySelect } from './label-index.ts';

const BATCH_ROWS = 2500;
const BATCH_BYTES = 8 * 2 ** 20;
/** Both lie well above a fleet of 10,000 ordinary clusters. */
const PAGE_BYTES = 32 * 2 ** 20;
const WHOLE_LIST_BYTES = 128 * 2 ** 20;

export interface Row {
  state: ClusterState;
  last_heartbeat?: string | null;
  checked_at?: string | null;
  ca_data?: string | null;
  bad_path?: BadPath | null;
}

export interface ScanQuery {
  cursor?: string;
  limit?: number;
  /** The scan ends before its rows hold more stored text than this, though it always takes one. */
  bytes?: number;
  withCa?: boolean;
  /** Spares the scan most of the clusters that it does not match. The scan's own test must reject the rest. */
  selector?: string;
}

/** How much a list may hold, by whether its caller pages. */
export const listBytes = (limit: number | undefined): number =>
  limit ? PAGE_BYTES : WHOLE_LIST_BYTES;

/** A caller that gave no limit would take a part for the whole. */
export const listTooLarge = (): RollcallError =>
  new RollcallError(
    'too_large',
    `The list is over ${WHOLE_LIST_BYTES / 2 ** 20} MiB. Give a selector, or a limit and read it in pages.`,
  );

/** As RFC 3339 text, since a long list would spend much of its time on Date objects. */
const timeText = <Column extends string>(column: Column) =>
  sql<
    string | null
  >`to_char(${sql.ref(column)} at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`.as(column);
export const checkTimes = [timeText('last_heartbeat'), timeText('checked_at')];

/** The next rows by name, up to the first that passes `bytes`. */
async function readBatch(
  db: Db,
  org: string,
  { cursor, limit, bytes, withCa, selector }: Required<ScanQuery>,
): Promise<{ rows: (Row & { size: number })[]; full: boolean }> {
  const ca = withCa ? sql`ca_data` : sql`null::text`;
  const { rows } = await sql<Row & { size: number }>`
    select state, ca_data, size, ${sql.join(checkTimes)} from (
      select *, sum(size) over (order by name rows unbounded preceding) as total from (
        select name, state, ${ca} as ca_data, last_heartbeat, checked_at,
          octet_length(state::text) + coalesce(octet_length(${ca}), 0) as size
        from clusters left join cluster_health using (uid)
        where clusters.org = ${org} and name > ${cursor} and ${maySelect(org, cursor, selector)}
        order by name limit ${limit}
      ) as following
    ) as measured
    where total - size < ${bytes} order by name`.execute(db);
  const total = rows.reduce((sum, { size }) => sum + size, 0);
  return { rows, full: rows.length === limit || total >= bytes };
}

/** The rows after a name that match, in order, and whether more match. */
export async function scanClusters(
  db: Db,
  org: string,
  { cursor = '', limit = Infinity, bytes = Infinity, withCa = false, selector = '' }: ScanQuery,
  matches: (row: Row) => boolean,
): Promise<{ rows: Row[]; more: boolean }> {
  const rows: Row[] = [];
  let total = 0;
  // The first batch is all that a page with no filter needs.
  let next = {
    cursor,
    withCa,
    selector,
    limit: Math.min(limit + 1, BATCH_ROWS),
    bytes: Math.min(bytes + 1, BATCH_BYTES),
  };
  for (;;) {
    const batch = await readBatch(db, org, next);
    for (const row of batch.rows.filter(matches)) {
      total += row.size;
      if (rows.length === limit || (rows.length > 0 && total > bytes)) return { rows, more: true };
      rows.push(row);
    }
    const last = batch.rows.at(-1);
    if (!last || !batch.full) return { rows, more: false };
    next = { ...next, cursor: last.state.name, limit: BATCH_ROWS, bytes: BATCH_BYTES };
  }
}
