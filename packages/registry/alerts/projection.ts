import { subscriptionStateSchema } from '#contract';
import { defineProjection } from '../store/projection.ts';

export const alertsProjection = defineProjection({
  tables: ['subscriptions', 'silences'],
  events: [
    'SubscriptionCreated',
    'SubscriptionUpdated',
    'SubscriptionSecretRotated',
    'SubscriptionDeleted',
    'SilenceCreated',
    'SilenceDeleted',
  ],
  async apply(tx, events) {
    for (const { org, time, actor, actorName, type, data } of events) {
      if (
        type === 'SubscriptionCreated' ||
        type === 'SubscriptionUpdated' ||
        type === 'SubscriptionSecretRotated'
      ) {
        const state = JSON.stringify(subscriptionStateSchema.parse(data));
        await tx
          .insertInto('subscriptions')
          .values({ org, name: data.name, uid: data.uid, created: new Date(time), state })
          .onConflict((conflict) => conflict.column('uid').doUpdateSet({ state }))
          .execute();
      } else if (type === 'SubscriptionDeleted') {
        await tx.deleteFrom('subscriptions').where('uid', '=', data.uid).execute();
      } else if (type === 'SilenceCreated') {
        const state = JSON.stringify({ ...data, created: time, actor, actorName });
        await tx
          .insertInto('silences')
          .values({ org, id: data.id, until: new Date(data.until), state })
          .execute();
      } else if (type === 'SilenceDeleted') {
        await tx.deleteFrom('silences').where('id', '=', data.id).execute();
      }
    }
  },
});
