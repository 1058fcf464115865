// A location whose probers lose many clusters is one alert, though the clusters stay Ready.
import { sql } from 'kysely';
import type { LocationCondition } from '#contract';
import type { Store } from '../../store/parts.ts';
import { defineProjection } from '../../store/projection.ts';
import type { Db } from '../../store/tables.ts';
import { system, write } from '../../store/write.ts';

const LEAST_LOST = 3;
const LEAST_LOST_PART = 0.1;

/** How a location does with one org's clusters. */
export interface Losses {
  /** The clusters that it should probe, and that only others reach. */
  lost: number;
  /** All that it should probe. */
  share: number;
  failing: boolean;
}

/** It recovers at half of the losses at which it fails, so that one cluster cannot make it flap. */
export function losesMany({ lost, share, failing }: Losses): boolean {
  const many = Math.max(LEAST_LOST, LEAST_LOST_PART * share);
  return lost >= (failing ? many / 2 : many);
}

/** The orgs that have a bad path, or a failing location. */
export async function orgsWithBadPaths(db: Db): Promise<string[]> {
  const { rows } = await sql<{ org: string }>`
    select org from cluster_health where bad_path is not null
    union select org from failing_locations`.execute(db);
  return rows.map(({ org }) => org);
}

type Change = Losses & { location: string; reason: string | null };

async function findChanges(db: Db, org: string): Promise<Change[]> {
  const { rows } = await sql<Change>`
    with losses as (
      select coalesce(bad_path ->> 'location', probers.location) as location, count(*)::int as share,
        count(bad_path) filter (where reason = 'Healthy')::int as lost,
        mode() within group (order by bad_path ->> 'reason') as reason
      from cluster_health left join probers on probers.id = prober
      where org = ${org} group by 1
    )
    select location, coalesce(share, 0) as share, coalesce(lost, 0) as lost, reason,
      failing.org is not null as failing
    from losses full join (select * from failing_locations where org = ${org}) as failing using (location)
  `.execute(db);
  return rows.filter((row) => losesMany(row) !== row.failing);
}

function conditionAfter({ location, failing, reason }: Change, time: Date): LocationCondition {
  const common = { type: 'Probing', location, lastTransitionTime: time.toISOString() } as const;
  if (failing) return { ...common, status: 'True', reason: 'Healthy', message: '' };
  const message =
    `Probers in ${location} cannot reach many of their clusters (${reason}). ` +
    'Other probers reach them, and probe them meanwhile.';
  return { ...common, status: 'False', reason: 'LocationDegraded', message };
}

/** Appends an event for each location that has begun or ceased to lose many of an org's clusters. */
export async function reviewLocations(parts: Store, org: string): Promise<void> {
  if ((await findChanges(parts.db, org)).length === 0) return;
  await write(parts, system(org, 'prober'), async (writer) => {
    const changes = await findChanges(writer.tx, org);
    await writer.append(
      changes.map((change) => ({
        type: 'LocationConditionChanged',
        data: conditionAfter(change, writer.time),
      })),
    );
  });
}

/** Ends every bad path and its alerts. It is for when no prober shares the fleet any more. */
export async function clearBadPaths(parts: Store): Promise<void> {
  await sql`update cluster_health set bad_path = null where id in (
    select id from cluster_health where bad_path is not null for no key update skip locked)`.execute(
    parts.db,
  );
  for (const org of await orgsWithBadPaths(parts.db)) await reviewLocations(parts, org);
}

export const locationsProjection = defineProjection({
  tables: ['failing_locations'],
  events: ['LocationConditionChanged'],
  async apply(tx, events) {
    for (const { org, data } of events) {
      const { location } = data;
      await tx
        .deleteFrom('failing_locations')
        .where('org', '=', org)
        .where('location', '=', location)
        .execute();
      if (data.status === 'True') continue;
      const condition = JSON.stringify(data);
      await tx.insertInto('failing_locations').values({ org, location, condition }).execute();
    }
  },
});
