import { sourceConditionSchema } from '#contract';
import { defineProjection } from '../store/projection.ts';

export const bridgeProjection = defineProjection({
  tables: ['bridges'],
  events: [
    'SourceCreated',
    'SourceUpdated',
    'SourceConditionChanged',
    'SourceDeleted',
    'SyncCreated',
    'SyncUpdated',
    'SyncPruneRequested',
    'SyncDeleted',
  ],
  async apply(tx, events) {
    for (const { org, time, type, data } of events) {
      const { name, uid } = data;
      const update = tx.updateTable('bridges').where('uid', '=', uid);
      if (type === 'SourceCreated' || type === 'SyncCreated') {
        const kind = type === 'SourceCreated' ? 'source' : 'sync';
        await tx
          .insertInto('bridges')
          .values({ org, kind, name, uid, created: new Date(time), state: JSON.stringify(data) })
          .execute();
      } else if (type === 'SourceUpdated' || type === 'SyncUpdated') {
        await update.set({ state: JSON.stringify({ ...data, previous: undefined }) }).execute();
      } else if (type === 'SourceConditionChanged') {
        const { conditions } = await tx
          .selectFrom('bridges')
          .select('conditions')
          .where('uid', '=', uid)
          .executeTakeFirstOrThrow();
        const others = conditions.filter((condition) => condition.type !== data.type);
        const all = [...others, sourceConditionSchema.parse(data)];
        await update.set({ conditions: JSON.stringify(all) }).execute();
      } else if (type === 'SyncPruneRequested') {
        await update.set({ pruning: true }).execute();
      } else {
        await tx.deleteFrom('bridges').where('uid', '=', uid).execute();
      }
    }
  },
});
