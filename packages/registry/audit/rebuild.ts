import { eventTypes } from '#contract';
import { scanEntries } from '#events';
import { applyEvents, type Fleet } from '../clusters/cluster-state.ts';
import { saveClusters } from '../clusters/projection.ts';
import type { Registry } from '../open.ts';
import { parseEntry } from '../store/events.ts';
import { type Db, readModels } from '../store/tables.ts';
import { project, system, write } from '../store/write.ts';

/**
 * Replaces an org's read models with a fold of its log, in one transaction. The long fold runs
 * before the lock, so writers wait only for the last events and the swap.
 */
export async function rebuildReadModels(
  registry: Registry,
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

  await fold(registry.db);
  return write(registry, system(org, 'admin'), async ({ tx }) => {
    await fold(tx);
    for (const table of readModels) await tx.deleteFrom(table).where('org', '=', org).execute();
    await saveClusters(tx, org, [...fleet.values()]);
    const types = eventTypes.filter((type) => !type.startsWith('Cluster'));
    for await (const page of scanEntries(tx, org, { types }))
      await project(tx, page.map(parseEntry));
    return { events: position, clusters: fleet.size };
  });
}
