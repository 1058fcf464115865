import { LRUCache } from 'lru-cache';
import { type Entry, readLatestHashes } from '#events';
import { parseEntry, stateTopics } from '../store/events.ts';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { fleetAt } from './as-of.ts';
import { applyEvents, changesCluster, type ClusterState, type Fleet } from './cluster-state.ts';

const KEPT_CHARACTERS = 32 * 2 ** 20;
/** Ahead of reading further pages, so that pages do not pile up while they wait to be replayed. */
const REPLAY_PRIORITY = 1;

export interface StateChange {
  position: number;
  before?: ClusterState;
  after?: ClusterState;
}

/** Clusters by the hash of their last event. A page starts from these, not from a whole history. */
type Snapshots = LRUCache<string, ClusterState>;

const snapshotsByDatabase = new WeakMap<Db, Snapshots>();

function snapshotsOf(db: Db): Snapshots {
  const snapshots: Snapshots =
    snapshotsByDatabase.get(db) ??
    new LRUCache({
      maxSize: KEPT_CHARACTERS,
      sizeCalculation: (state) => JSON.stringify(state).length,
    });
  snapshotsByDatabase.set(db, snapshots);
  return snapshots;
}

async function statesAt(db: Db, org: string, position: number, subjects: string[]): Promise<Fleet> {
  const topics = ['', ...(await stateTopics(db, org))];
  const hashes = await readLatestHashes(db, org, { subjects, topics, position });
  const fleet: Fleet = new Map();
  const missing: string[] = [];
  for (const [name, hash] of hashes) {
    const state = snapshotsOf(db).get(hash);
    if (state) fleet.set(name, state);
    else missing.push(name);
  }
  if (missing.length === 0) return fleet;
  return new Map([...fleet, ...(await fleetAt(db, org, position, missing))]);
}

async function replay(
  parts: Pick<Store, 'db' | 'limiters'>,
  org: string,
  page: Entry[],
): Promise<StateChange[]> {
  const events = page.map(parseEntry).filter(changesCluster);
  const [first] = events;
  if (!first) return [];
  const lastHashes = new Map(events.map(({ cluster, hash }) => [cluster, hash]));
  const fleet = await parts.limiters.watches.run(
    org,
    () => statesAt(parts.db, org, first.position - 1, [...lastHashes.keys()]),
    REPLAY_PRIORITY,
  );
  const changes = events.map((event) => {
    const before = fleet.get(event.cluster);
    applyEvents(fleet, [event]);
    return { position: event.position, before, after: fleet.get(event.cluster) };
  });
  for (const [name, hash] of lastHashes) snapshotsOf(parts.db).set(hash, fleet.get(name));
  return changes;
}

/** By the last entry of a page. Watchers share their pages, and so share this work too. */
const replayed = new WeakMap<Entry, Promise<StateChange[]>>();

/** What an unfiltered page of a watch does to clusters. */
export function changesIn(
  parts: Pick<Store, 'db' | 'limiters'>,
  org: string,
  page: Entry[],
): Promise<StateChange[]> {
  const last = page.at(-1);
  const changes = (last && replayed.get(last)) ?? replay(parts, org, page);
  if (last) replayed.set(last, changes);
  return changes;
}
