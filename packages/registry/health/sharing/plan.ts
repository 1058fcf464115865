// Which prober gets which cluster, with no I/O. Only as many clusters move as it takes to be even.
import type { Peer } from './leases.ts';
import type { Move } from './placements.ts';

/** More hand-overs to one prober would hold up the dials for its own clusters. */
const HAND_OVERS_AT_ONCE = 400;
/** Shares may differ by this part of the largest, so that a removal seldom moves a cluster. */
const TOLERANCE = 0.02;

/** A cluster's placement, and whether its owner has a connection that is worth a hand-over. */
export type Placed = Move & { connected: boolean };

/** A prober that stays. */
export interface Load extends Pick<Peer, 'id' | 'location'> {
  /** The clusters that it has, is to take over, or would have but for a bad path. */
  clusters: number;
  /** Those of them that it is to take over. */
  arriving: number;
}

const lightest = (loads: Load[]): Load | undefined =>
  loads.reduce<Load | undefined>(
    (best, load) => (best && best.clusters <= load.clusters ? best : load),
    undefined,
  );

/** Gives a cluster to a prober: by a hand-over, or at once if no connection is lost that way. */
function give({ connected, ...cluster }: Placed, to: string): Move {
  const badPath = cluster.badPath?.prober === to ? null : cluster.badPath;
  return connected
    ? { ...cluster, successor: to, badPath }
    : { ...cluster, prober: to, successor: null, badPath };
}

/** The probers that are likeliest to reach a cluster: in another location than its bad path. */
function avoiding({ badPath }: Move, loads: Load[]): Load[] {
  if (!badPath) return loads;
  const others = loads.filter(({ id }) => id !== badPath.prober);
  const elsewhere = others.filter(({ location }) => location !== badPath.location);
  return [elsewhere, others].find(({ length }) => length > 0) ?? loads;
}

/** A bad path outlives its prober if another in that location can go on trying, as after a restart. */
function inherited({ badPath, prober, successor }: Move, loads: Load[]): Move['badPath'] {
  const heir = lightest(
    loads.filter(
      ({ id, location }) => location === badPath?.location && id !== prober && id !== successor,
    ),
  );
  return badPath && heir ? { ...badPath, prober: heir.id } : null;
}

/**
 * Places the clusters that have no prober, or that name one that is leaving or gone, and adds them
 * to `loads`, which must not be empty. `leaving` are the probers that still work while they leave.
 */
export function placeLoose(loose: Placed[], loads: Load[], leaving: Set<string>): Move[] {
  const byId = new Map<string | null | undefined, Load>(loads.map((load) => [load.id, load]));
  return loose.flatMap((before) => {
    const { connected, ...placement } = before;
    const cluster = {
      ...placement,
      successor: byId.has(before.successor) ? before.successor : null,
      badPath: byId.has(before.badPath?.prober) ? before.badPath : inherited(before, loads),
    };
    const ownerWorks = before.prober !== null && leaving.has(before.prober);
    const to = byId.has(before.prober)
      ? undefined
      : (cluster.successor ?? lightest(avoiding(cluster, loads))?.id);
    const move = to ? give({ ...cluster, connected: connected && ownerWorks }, to) : cluster;

    const home = byId.get(move.badPath?.prober ?? move.successor ?? move.prober);
    if (home) home.clusters += 1;
    const successor = byId.get(move.successor);
    if (successor) successor.arriving += 1;
    const keys = ['prober', 'successor', 'badPath'] as const;
    return keys.every((key) => move[key] === before[key]) ? [] : move;
  });
}

/** By how many clusters each prober is above an even share. Empty while shares are even enough. */
export function surpluses(loads: Load[]): Map<string, number> {
  const counts = loads.map(({ clusters }) => clusters);
  const [least, most] = [Math.min(...counts), Math.max(...counts)];
  if (most - least <= Math.max(1, TOLERANCE * most)) return new Map();
  const even = Math.floor(counts.reduce((sum, count) => sum + count) / counts.length);
  return new Map(
    loads.flatMap(({ id, clusters }) => (clusters > even ? [[id, clusters - even]] : [])),
  );
}

/** Moves some of the `spare` clusters of each prober to those with fewer, the heaviest's first. */
export function evenOut(spare: Map<string, Placed[]>, loads: Load[]): Move[] {
  const moves: Move[] = [];
  for (;;) {
    const [from] = loads
      .filter(({ id }) => spare.get(id)?.length)
      .sort((one, other) => other.clusters - one.clusters);
    const to = lightest(loads);
    const cluster = from && spare.get(from.id)?.pop();
    if (!cluster || !to || from.clusters - to.clusters <= 1) return moves;
    if (cluster.connected && to.arriving >= HAND_OVERS_AT_ONCE) return moves;
    from.clusters -= 1;
    to.clusters += 1;
    if (cluster.connected) to.arriving += 1;
    moves.push(give(cluster, to.id));
  }
}
