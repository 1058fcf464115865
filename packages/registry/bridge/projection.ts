import type { RollcallEvent } from '#contract';
import type { Tx } from '../store/tables.ts';

export async function projectBridges(tx: Tx, events: RollcallEvent[]): Promise<void> {
  for (const { org, time, type, data } of events) {
    if (type === 'SourceCreated' || type === 'SyncCreated') {
      const kind = type === 'SourceCreated' ? 'source' : 'sync';
      const { name, uid } = data;
      await tx
        .insertInto('bridges')
        .values({ org, kind, name, uid, created: new Date(time), state: JSON.stringify(data) })
        .execute();
    } else if (type === 'SyncPruneRequested') {
      await tx.updateTable('bridges').set({ pruning: true }).where('uid', '=', data.uid).execute();
    } else if (type === 'SourceDeleted' || type === 'SyncDeleted') {
      await tx.deleteFrom('bridges').where('uid', '=', data.uid).execute();
    }
  }
}
