import { RollcallError } from '#contract';
import { readSubjects } from '#events';
import { parseEntry } from '../store/events.ts';
import type { Store } from '../store/parts.ts';
import { readInSnapshot } from '../store/snapshot.ts';
import { beyondHead, fleetAt } from './as-of.ts';
import {
  applyEvents,
  byName,
  changesCluster,
  type ClusterState,
  type Fleet,
} from './cluster-state.ts';
import { scanClusters, type ScanQuery } from './scan.ts';

/** Further back than this, listing again costs less than catching up. */
const MOST_EVENTS_BEHIND = 100_000;
const STREAMED_PAGE = { limit: 500, bytes: 512 * 1024 };

export function checkRecent(position: number, head: number): void {
  if (position > head) throw beyondHead(position, head);
  if (head - position <= MOST_EVENTS_BEHIND) return;
  throw new RollcallError('position_gone', `Position ${position} is too old. List again.`);
}

export interface StateQuery extends ScanQuery {
  /** By default the present one. Pages that share a position are one consistent list. */
  position?: number;
  matches?: (state: ClusterState) => boolean;
}

/** Clusters as the log has them at a recent position, by name. Only what changed since is replayed. */
export function listStates(
  parts: Pick<Store, 'db' | 'limiters'>,
  org: string,
  { position: wanted, matches = () => true, ...query }: StateQuery,
): Promise<{ states: ClusterState[]; position: number; more: boolean }> {
  const { cursor = '', limit = Infinity } = query;
  return readInSnapshot(parts, org, async (tx, head) => {
    const position = wanted ?? head;
    checkRecent(position, head);
    const touched = new Set(position < head ? await readSubjects(tx, org, position) : []);
    const { rows, more } = await scanClusters(
      tx,
      org,
      query,
      ({ state }) => !touched.has(state.name) && matches(state),
    );
    const end = more ? rows.at(-1)?.state.name : undefined;
    const names = [...touched].filter((name) => name > cursor && (end === undefined || name < end));
    const past = names.length > 0 ? [...(await fleetAt(tx, org, position, names)).values()] : [];
    const states = rows
      .map(({ state, ca_data }): ClusterState => (ca_data ? { ...state, caData: ca_data } : state))
      .concat(past.filter(matches))
      .sort(byName);
    return { states: states.slice(0, limit), position, more: more || states.length > limit };
  });
}

/** The same list in small pages, each read only when the one before has been taken. */
export async function* streamStates(
  parts: Pick<Store, 'db' | 'limiters'>,
  org: string,
  query: StateQuery & { position: number },
): AsyncGenerator<ClusterState[]> {
  for (let cursor: string | undefined = ''; cursor !== undefined;) {
    const { states, more } = await listStates(parts, org, {
      ...query,
      ...STREAMED_PAGE,
      cursor,
    });
    cursor = more ? states.at(-1)?.name : undefined;
    yield states;
  }
}

/** The fleet and the names that changed in it: all at first, then after each page of the log. */
export async function* followClusters(
  parts: Store,
  org: string,
  signal: AbortSignal,
): AsyncGenerator<{ fleet: Fleet; names: string[] }> {
  const { states, position } = await listStates(parts, org, {});
  const fleet: Fleet = new Map(states.map((state) => [state.name, state]));
  yield { fleet, names: [...fleet.keys()] };
  for await (const page of parts.tail.watch(org, position, signal)) {
    const events = page.map(parseEntry).filter(changesCluster);
    applyEvents(fleet, events);
    yield { fleet, names: events.map(({ cluster }) => cluster) };
  }
}
