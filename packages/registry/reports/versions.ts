import { sql } from 'kysely';
import { supportOf } from '#checks';
import { type FleetVersion, type Labels, parseSelector } from '#contract';
import type { WithChecks } from '../health/checks/look.ts';
import type { Store } from '../store/parts.ts';

const sortKey = ({ version, distribution }: FleetVersion): string =>
  `${version ?? 'unknown'} ${distribution}`;

/** How many clusters have each minor version of each distribution, oldest first. */
export async function listVersions(
  parts: Pick<Store, 'db' | 'clock' | 'limiters'> & Pick<WithChecks, 'endOfLife'>,
  org: string,
  selector = '',
): Promise<FleetVersion[]> {
  const query = parts.db
    .selectFrom('clusters')
    .select([
      sql<Labels>`state -> 'labels'`.as('labels'),
      sql<string>`state ->> 'provider'`.as('provider'),
      sql<string>`state ->> 'kubernetesVersion'`.as('kubernetesVersion'),
    ])
    .where('org', '=', org);
  const selects = parseSelector(selector);
  const versions = new Map<string, FleetVersion>();
  for (const cluster of await parts.limiters.reads.run(org, () => query.execute())) {
    if (!selects(cluster.labels)) continue;
    const found = { ...supportOf(cluster, parts.endOfLife, parts.clock.now()), clusters: 1 };
    found.clusters += versions.get(sortKey(found))?.clusters ?? 0;
    versions.set(sortKey(found), found);
  }
  return [...versions.values()].sort((one, other) =>
    sortKey(one).localeCompare(sortKey(other), 'en', { numeric: true }),
  );
}
