import pMap from 'p-map';
import { holdsRole, NoAnswerError, rightsOf, type Difference, type RollcallClient } from '#client';
import type { Labels, Role, Whoami } from '#contract';
import { messageOf } from '#terminal';
import type { Path } from './fleet-document.ts';

/** What applying a fleet file does to one resource. */
export interface Change {
  kind: string;
  name: string;
  action: 'create' | 'update' | 'remove' | 'none';
  differences: Difference[];
  /** Why it was not made. */
  error?: string;
  note?: string;
  /** Makes the change, and may resolve to a note for the user. Absent if there is nothing to do. */
  commit?: () => Promise<unknown>;
}

export interface PlanOptions {
  prune: boolean;
  /** Who applies the file. Only what lies in their scope is pruned. */
  caller: Whoami;
  progress: (text: string) => void;
  /** Is told of each entry that the server refuses, with its place in the file. */
  onRefused: (path: Path, change: Change) => void;
}

/** Compares a section of the file with the server, changing nothing. */
export type Planner = (client: RollcallClient, options: PlanOptions) => Promise<Change[]>;

const CONCURRENCY = 8;

/** Maps a few items at a time, in order: each may wait for a cluster to time out. */
export const mapConcurrently = <Item, Result>(
  items: Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> => pMap(items, work, { concurrency: CONCURRENCY });

/** Plans each entry against its namesake, and leaves out those that are refused. */
export async function planEach<Wanted extends { name: string; path: Path }, Stored, Plan>(
  {
    kind,
    stored,
    onRefused,
  }: { kind: string; stored: Map<string, Stored> } & Pick<PlanOptions, 'onRefused'>,
  entries: Wanted[],
  plan: (wanted: Wanted, before: Stored | undefined) => Promise<Plan>,
): Promise<Plan[]> {
  const attempts = await mapConcurrently(entries, async (wanted) => {
    const { name, path } = wanted;
    try {
      return [await plan(wanted, stored.get(name))];
    } catch (error) {
      if (error instanceof NoAnswerError) throw error;
      const action = stored.has(name) ? 'update' : 'create';
      onRefused(path, { kind, name, action, differences: [], error: messageOf(error) });
      return [];
    }
  });
  return attempts.flat();
}

export const removalOf = (kind: string, name: string, commit: Change['commit']): Change => ({
  kind,
  name,
  action: 'remove',
  differences: [],
  commit,
});

/** Whether a caller has a scope, and some clusters lie outside it. A prune leaves those alone. */
export const isOutOfScope = (caller: Whoami, role: Role, clusters: Labels | string): boolean =>
  rightsOf(caller).some(({ scope }) => scope) && !holdsRole(caller, role, clusters);

/** How to read and change a kind of resource that has names, and that admins manage. */
interface NamedKind<Wanted, Stored> {
  kind: string;
  list: (client: RollcallClient) => Promise<Stored[]>;
  plan: (client: RollcallClient, wanted: Wanted, before: Stored | undefined) => Promise<Change>;
  /** The selector of the clusters that one applies to. */
  clustersOf: (stored: Stored) => string;
  remove: (client: RollcallClient, name: string) => Promise<unknown>;
}

/** Plans each entry against its namesake, and prunes the others that lie in the caller's scope. */
export function plannerByName<
  Wanted extends { name: string; path: Path },
  Stored extends { name: string },
>(entries: Wanted[], { kind, list, plan, clustersOf, remove }: NamedKind<Wanted, Stored>): Planner {
  return async (client, { prune, caller, onRefused }) => {
    const stored = await list(client);
    const named = new Map(stored.map((one) => [one.name, one]));
    const changes = await planEach({ kind, stored: named, onRefused }, entries, (wanted, before) =>
      plan(client, wanted, before),
    );
    const listed = new Set(entries.map(({ name }) => name));
    const removals = stored
      .filter(
        (one) => prune && !listed.has(one.name) && !isOutOfScope(caller, 'admin', clustersOf(one)),
      )
      .map(({ name }) => removalOf(kind, name, () => remove(client, name)));
    return [...changes, ...removals];
  };
}
