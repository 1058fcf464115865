import { scanEntries } from '#events';
import { applyEvents, type Fleet } from '../clusters/cluster-state.ts';
import { clustersProjection, saveClusters } from '../clusters/projection.ts';
import { parseEntry } from '../store/events.ts';
import type { Store } from '../store/parts.ts';
import type { Projection } from '../store/projection.ts';
import type { Db, Tx } from '../store/tables.ts';
import { system, write } from '../store/write.ts';

async function replay(tx: Tx, org: string, projection: Projection): Promise<void> {
  for await (const page of scanEntries(tx, org, { types: projection.events }))
    await projection.project(tx, page.map(parseEntry));
}

/**
 * Replaces an org's read models with a fold of its log, in one transaction. The fold of the
 * clusters, which is the long one, runs before the lock, so writers wait only for the last events and the swap.
 */
export async function rebuildReadModels(
  parts: Store,
  org: string,
  progress: (position: number) => void,
): Promise<{ events: number; clusters: number }> {
  const fleet: Fleet = new Map();
  let position = 0;

  async function fold(db: Db): Promise<void> {
    for await (const page of scanEntries(db, org, { after: position })) {
      applyEvents(fleet, page.map(parseEntry));
      position = page.at(-1)?.position ?? position;
      progress(position);
    }
  }

  await fold(parts.db);
  return write(parts, system(org, 'admin'), async ({ tx }) => {
    await fold(tx);
    for (const projection of parts.projections) {
      for (const table of projection.tables)
        await tx.deleteFrom(table).where('org', '=', org).execute();
      if (projection === clustersProjection) await saveClusters(tx, org, [...fleet.values()]);
      else await replay(tx, org, projection);
    }
    return { events: position, clusters: fleet.size };
  });
}
