import { defineProjection } from '../store/projection.ts';

export const bridgeProjection = defineProjection({
  tables: ['bridges'],
  events: ['SourceCreated', 'SourceDeleted', 'SyncCreated', 'SyncPruneRequested', 'SyncDeleted'],
  async apply(tx, events) {
    for (const { org, time, type, data } of events) {
      if (type === 'SourceCreated' || type === 'SyncCreated') {
        const kind = type === 'SourceCreated' ? 'source' : 'sync';
        const { name, uid } = data;
        await tx
          .insertInto('bridges')
          .values({ org, kind, name, uid, created: new Date(time), state: JSON.stringify(data) })
          .execute();
      } else if (type === 'SyncPruneRequested') {
        await tx
          .updateTable('bridges')
          .set({ pruning: true })
          .where('uid', '=', data.uid)
          .execute();
      } else if (type === 'SourceDeleted' || type === 'SyncDeleted') {
        await tx.deleteFrom('bridges').where('uid', '=', data.uid).execute();
      }
    }
  },
});
