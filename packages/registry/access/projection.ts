import { defineProjection } from '../store/projection.ts';

export const grantEvents = ['GrantCreated', 'GrantUpdated', 'GrantDeleted'] as const;

export const accessProjection = defineProjection({
  tables: ['tokens', 'org_ranges'],
  events: ['OrgCreated', 'OrgUpdated', 'TokenCreated', 'TokenRevoked'],
  async apply(tx, events) {
    for (const { org, time, type, data } of events) {
      if (type === 'OrgCreated' || type === 'OrgUpdated') {
        const cidrs = data.allowedCidrs;
        await tx
          .insertInto('org_ranges')
          .values({ org, cidrs })
          .onConflict((conflict) => conflict.column('org').doUpdateSet({ cidrs }))
          .execute();
      } else if (type === 'TokenCreated') {
        const { scope, namespaces, kubernetesGroups, ...token } = data;
        const limits = JSON.stringify({ scope, namespaces, kubernetesGroups });
        const expires = data.expires === null ? null : new Date(data.expires);
        await tx
          .insertInto('tokens')
          .values({ org, ...token, limits, created: new Date(time), expires })
          .execute();
      } else if (type === 'TokenRevoked') {
        await tx
          .deleteFrom('tokens')
          .where('org', '=', org)
          .where('name', '=', data.name)
          .execute();
      }
    }
  },
});

export const grantsProjection = defineProjection({
  tables: ['grants'],
  events: grantEvents,
  async apply(tx, events) {
    for (const { org, time, type, data } of events) {
      const { name } = data;
      if (type === 'GrantDeleted') {
        await tx.deleteFrom('grants').where('org', '=', org).where('name', '=', name).execute();
        continue;
      }
      const state = JSON.stringify({ ...data, previous: undefined });
      await tx
        .insertInto('grants')
        .values({ org, name, created: new Date(time), state })
        .onConflict((conflict) => conflict.columns(['org', 'name']).doUpdateSet({ state }))
        .execute();
    }
  },
});
