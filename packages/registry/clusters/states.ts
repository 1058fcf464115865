import { RollcallError } from '#contract';
import { type Entry, scanEntries } from '#events';
import { parseEntry } from '../events.ts';
import type { Registry } from '../registry.ts';
import type { Db } from '../tables.ts';
import { beyondHead, fleetAt } from './as-of.ts';
import {
  applyEvents,
  byName,
  changesCluster,
  type ClusterState,
  type Fleet,
} from './cluster-state.ts';
import { inSnapshot, scanClusters } from './queries.ts';

/** Further back than this, listing again costs less than catching up. */
const MOST_EVENTS_BEHIND = 100_000;

export function checkRecent(position: number, head: number): void {
  if (position > head) throw beyondHead(position, head);
  if (head - position <= MOST_EVENTS_BEHIND) return;
  throw new RollcallError('position_gone', `Position ${position} is too old. List again.`);
}

/** The names of the clusters that the events after a position are about. */
export async function namesTouched(db: Db, org: string, after: number): Promise<string[]> {
  const names = new Set<string>();
  for await (const page of scanEntries(db, org, { after })) {
    for (const { subject } of page) if (subject !== null) names.add(subject);
  }
  return [...names];
}

export interface StateQuery {
  /** By default the present one. Pages that share a position are one consistent list. */
  position?: number;
  cursor?: string;
  limit?: number;
  matches?: (state: ClusterState) => boolean;
  withCa?: boolean;
}

/** Clusters as the log has them at a recent position, by name. Only what changed since is replayed. */
export function listStates(
  { db }: Registry,
  org: string,
  { position: wanted, matches = () => true, ...query }: StateQuery,
): Promise<{ states: ClusterState[]; position: number; more: boolean }> {
  const { cursor = '', limit = Infinity } = query;
  return inSnapshot(db, org, async (tx, head) => {
    const position = wanted ?? head;
    checkRecent(position, head);
    const touched = new Set(position < head ? await namesTouched(tx, org, position) : []);
    const past =
      touched.size > 0 ? [...(await fleetAt(tx, org, position, [...touched])).values()] : [];
    const rows = await scanClusters(tx, org, {
      ...query,
      matches: ({ state }) => !touched.has(state.name) && matches(state),
    });
    const states = rows
      .map(({ state, ca_data }): ClusterState => (ca_data ? { ...state, caData: ca_data } : state))
      .concat(past.filter((state) => state.name > cursor && matches(state)))
      .sort(byName);
    return { states: states.slice(0, limit), position, more: states.length > limit };
  });
}

export interface StateChange {
  position: number;
  before?: ClusterState;
  after?: ClusterState;
}

async function replay(db: Db, org: string, page: Entry[]): Promise<StateChange[]> {
  const events = page.map(parseEntry).filter(changesCluster);
  const [first] = events;
  if (!first) return [];
  const fleet = await fleetAt(
    db,
    org,
    first.position - 1,
    events.map(({ cluster }) => cluster),
  );
  return events.map((event) => {
    const before = fleet.get(event.cluster);
    applyEvents(fleet, [event]);
    return { position: event.position, before, after: fleet.get(event.cluster) };
  });
}

/** By the last entry of a page. Watchers share their pages, and so share this work too. */
const replayed = new WeakMap<Entry, Promise<StateChange[]>>();

/** What an unfiltered page of a watch does to clusters. */
export function changesIn({ db }: Registry, org: string, page: Entry[]): Promise<StateChange[]> {
  const last = page.at(-1);
  const changes = (last && replayed.get(last)) ?? replay(db, org, page);
  if (last) replayed.set(last, changes);
  return changes;
}

/** The fleet and the names that changed in it: all at first, then after each page of the log. */
export async function* followClusters(
  registry: Registry,
  org: string,
  signal: AbortSignal,
): AsyncGenerator<{ fleet: Fleet; names: string[] }> {
  const { states, position } = await listStates(registry, org, {});
  const fleet: Fleet = new Map(states.map((state) => [state.name, state]));
  yield { fleet, names: [...fleet.keys()] };
  for await (const page of registry.tail.watch(org, position, signal)) {
    const events = page.map(parseEntry).filter(changesCluster);
    applyEvents(fleet, events);
    yield { fleet, names: events.map(({ cluster }) => cluster) };
  }
}
