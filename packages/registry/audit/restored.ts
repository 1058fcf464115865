import { readEntries, readHead } from '#events';
import { parseEntry } from '../store/events.ts';
import type { Store } from '../store/parts.ts';
import { system, write, type Writer } from '../store/write.ts';

/** Where a backup ends. */
interface Cutoff {
  lastPosition: number;
  lastTime: string;
}

/** What a restored backup holds. Any of it may have been revoked or removed after `lastTime`. */
export interface RestoredOrg extends Cutoff {
  org: string;
  /** The other cutoffs that the log records, newest first. */
  earlier: Cutoff[];
  tokens: string[];
  grants: string[];
  clusters: string[];
  subscriptions: string[];
}

/**
 * A log that ends with the record of a restore keeps that record's cutoff. Once other events
 * follow it, the log cannot tell a repeated run from a newer backup, so every cutoff is given.
 */
async function findCutoff({ tx, org }: Writer): Promise<Cutoff & { earlier: Cutoff[] }> {
  const head = await readHead(tx, org);
  const end = { lastPosition: head.position, lastTime: head.time.toISOString() };
  const found = await readEntries(tx, org, { types: ['BackupRestored'], order: 'desc' });
  const restores = found.map(parseEntry).filter((event) => event.type === 'BackupRestored');
  const cutoff = restores[0]?.position === head.position ? restores[0].data : end;
  const others = new Map(restores.map(({ data }) => [data.lastPosition, data]));
  others.delete(cutoff.lastPosition);
  return { ...cutoff, earlier: [...others.values()] };
}

/** Marks in an org's log that whatever followed the backup is lost. */
export function recordRestore(parts: Store, org: string): Promise<RestoredOrg> {
  return write(parts, system(org, 'admin'), async (writer) => {
    const { earlier, ...data } = await findCutoff(writer);
    await writer.append([{ type: 'BackupRestored', data }]);
    const names = async (
      table: 'tokens' | 'grants' | 'clusters' | 'subscriptions',
    ): Promise<string[]> => {
      const query = writer.tx.selectFrom(table).select('name').where('org', '=', org);
      return (await query.orderBy('name').execute()).map((row) => row.name);
    };
    return {
      org,
      ...data,
      earlier,
      tokens: await names('tokens'),
      clusters: await names('clusters'),
      subscriptions: await names('subscriptions'),
      grants: await names('grants'),
    };
  });
}
