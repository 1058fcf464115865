import { readHead } from '#events';
import type { Store } from './parts.ts';
import type { Db } from './tables.ts';

/** Runs reads on one snapshot, at the position that it is given. A watch after that misses nothing. */
export const readInSnapshot = <Result>(
  { db, limiters }: Pick<Store, 'db' | 'limiters'>,
  org: string,
  read: (tx: Db, position: number) => Promise<Result>,
): Promise<Result> =>
  limiters.reads.run(org, () =>
    db
      .transaction()
      .setIsolationLevel('repeatable read')
      .execute(async (tx) => read(tx, (await readHead(tx, org)).position)),
  );
