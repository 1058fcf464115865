import { sql } from 'kysely';
import type { Db } from '../../store/tables.ts';
import type { Peer } from './leases.ts';
import { applyMoves, type Move } from './placements.ts';
import { evenOut, type Load, type Placed, placeLoose, surpluses } from './plan.ts';

/** Few enough that a prober that starts a moment later is counted before most are placed. */
const MOVES_AT_ONCE = 10_000;

type Member = Pick<Peer, 'id' | 'location' | 'leaving'>;

const selectPlaced = sql`
  select id, prober, successor, bad_path as "badPath", placement as revision,
    coalesce(reason = 'Healthy' and round >= placed_at, false) as connected
  from cluster_health`;

async function apply(db: Db, moves: Move[]): Promise<number> {
  await applyMoves(db, moves);
  return moves.length;
}

/**
 * The clusters that need a new place, and the loads without them. Both come from one snapshot: a
 * hand-over that ended between the two reads would be counted in neither.
 */
async function readShares(
  snapshot: Db,
  staying: Member[],
  leaving: string[],
): Promise<{ loads: Load[]; loose: Placed[] }> {
  const ids = sql`${staying.map(({ id }) => id)}::text[]`;
  const isLoose = sql`(prober is null or prober <> all(${ids})
    or coalesce(successor <> all(${ids}), false) or coalesce(bad_path ->> 'prober' <> all(${ids}), false))`;

  const counts = await sql<{
    home: string;
    successor: string | null;
    loose: boolean;
    count: number;
  }>`
    select coalesce(bad_path ->> 'prober', successor, prober) as home, successor,
      ${isLoose} as loose, count(*)::int
    from cluster_health group by 1, 2, 3`.execute(snapshot);
  const total = (key: 'home' | 'successor', id: string): number =>
    counts.rows.reduce((sum, row) => sum + (row[key] === id && !row.loose ? row.count : 0), 0);
  const loads = staying.map(({ id, location }): Load => ({
    id,
    location,
    clusters: total('home', id),
    arriving: total('successor', id),
  }));
  if (!counts.rows.some(({ loose }) => loose)) return { loads, loose: [] };

  const loose = await sql<Placed>`${selectPlaced} where ${isLoose}
    order by successor is not null and prober = any(${leaving}::text[]), id limit ${MOVES_AT_ONCE}`.execute(
    snapshot,
  );
  return { loads, loose: loose.rows };
}

/**
 * Takes one step towards even shares among `probers`, and takes away the clusters of all others.
 * Returns whether it found anything to move. Two calls at once cost only a few needless moves.
 */
export async function rebalance(db: Db, probers: Member[]): Promise<boolean> {
  const staying = probers.filter(({ leaving }) => !leaving);
  if (staying.length === 0) return false;
  const leaving = probers.flatMap(({ id, leaving }) => (leaving ? id : []));
  const { loads, loose } = await db
    .transaction()
    .setIsolationLevel('repeatable read')
    .execute((snapshot) => readShares(snapshot, staying, leaving));

  const moved = await apply(db, placeLoose(loose, loads, new Set(leaving)));
  if (loose.length === MOVES_AT_ONCE) return moved > 0;

  const spare = new Map<string, Placed[]>();
  for (const [id, surplus] of surpluses(loads)) {
    // A cluster in the middle of a change stays, so that its confirmation is not started again.
    const { rows } = await sql<Placed>`${selectPlaced}
      where prober = ${id} and successor is null and bad_path is null and streak = 0
      order by connected, id limit ${Math.min(surplus, MOVES_AT_ONCE)}`.execute(db);
    spare.set(id, rows.reverse());
  }
  return moved + (await apply(db, evenOut(spare, loads))) > 0;
}
