import type { RollcallClient } from '#client';
import type { Difference } from '../terminal/differences.ts';

/** What applying a fleet file does to one resource. */
export interface Change {
  kind: string;
  name: string;
  action: 'create' | 'update' | 'remove' | 'none';
  differences: Difference[];
  /** Absent where there is nothing to do. */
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
export async function mapConcurrently<Item, Result>(
  items: Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
  return results;
}
