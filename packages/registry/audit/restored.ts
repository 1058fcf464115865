import { readHead } from '#events';
import type { Registry } from '../registry.ts';
import { system, write } from '../write.ts';

/** What a restored backup holds. Any of it may have been revoked or removed after `lastTime`. */
export interface Revived {
  org: string;
  lastPosition: number;
  lastTime: string;
  tokens: string[];
  clusters: string[];
  subscriptions: string[];
}

/** Marks in an org's log that whatever followed the backup is lost. */
export function recordRestore(registry: Registry, org: string): Promise<Revived> {
  return write(registry, system(org, 'admin'), async (writer) => {
    const head = await readHead(writer.tx, org);
    const data = { lastPosition: head.position, lastTime: head.time.toISOString() };
    await writer.append([{ type: 'BackupRestored', data }]);
    const names = async (table: 'tokens' | 'clusters' | 'subscriptions'): Promise<string[]> => {
      const query = writer.tx.selectFrom(table).select('name').where('org', '=', org);
      return (await query.orderBy('name').execute()).map((row) => row.name);
    };
    return {
      org,
      ...data,
      tokens: await names('tokens'),
      clusters: await names('clusters'),
      subscriptions: await names('subscriptions'),
    };
  });
}
