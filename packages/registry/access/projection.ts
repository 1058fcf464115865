import { defineProjection } from '../store/projection.ts';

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
        const expires = data.expires === null ? null : new Date(data.expires);
        await tx
          .insertInto('tokens')
          .values({ org, ...data, created: new Date(time), expires })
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
