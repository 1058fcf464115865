import pMap from 'p-map';
import { NoAnswerError, type Difference, type RollcallClient } from '#client';
import { messageOf } from '#terminal';
import type { FleetDocument, Path } from './fleet-document.ts';

/** What applying a fleet file does to one resource. */
export interface Change {
  kind: string;
  name: string;
  action: 'create' | 'update' | 'remove' | 'none';
  differences: Difference[];
  /** Absent where there is nothing to do. If it gives text, that is a note for the reader. */
  commit?: () => Promise<unknown>;
}

export interface PlanOptions {
  prune: boolean;
  progress: (text: string) => void;
}

/** Compares a section of the file with the server, changing nothing. Faults go to the document. */
export type Planner = (client: RollcallClient, options: PlanOptions) => Promise<Change[]>;

const AT_ONCE = 8;

/** Maps a few items at a time, in order: each may wait for a cluster to time out. */
export const mapConcurrently = <Item, Result>(
  items: Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> => pMap(items, work, { concurrency: AT_ONCE });

/** Plans each entry. A refusal goes to the document, under the entry's line. */
export async function planEach<Wanted extends { name: string; path: Path }, Plan>(
  document: FleetDocument,
  entries: Wanted[],
  plan: (wanted: Wanted) => Promise<Plan>,
): Promise<Plan[]> {
  const attempts = await mapConcurrently(entries, async (wanted) => {
    try {
      return [await plan(wanted)];
    } catch (error) {
      if (error instanceof NoAnswerError) throw error;
      document.report(wanted.path, `${wanted.name}: ${messageOf(error)}`);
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
