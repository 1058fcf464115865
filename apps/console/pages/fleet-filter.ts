import {
  conditionOf,
  type ConditionState,
  healthOf,
  inVersionRange,
  type Health,
  type LoggedCluster,
  versionRangeSchema,
} from 'rollcall/client';

/** A cluster's health, with those that are healthy but whose credential is at risk set apart. */
export type Standing = Health | 'expiring';

export const worstFirst: Standing[] = ['down', 'unknown', 'degraded', 'expiring', 'healthy'];

const isExpiring = (cluster: LoggedCluster): boolean =>
  conditionOf(cluster, 'CredentialFresh')?.status === 'False';

export function standingOf(cluster: LoggedCluster): Standing {
  const health = healthOf(cluster);
  return health === 'healthy' && isExpiring(cluster) ? 'expiring' : health;
}

/** A cluster that is down or degraded may be expiring as well. */
export const hasStanding = (cluster: LoggedCluster, standing: Standing): boolean =>
  standing === 'expiring' ? isExpiring(cluster) : standingOf(cluster) === standing;

/** The conditions that say what is wrong with a cluster. While it is not Ready, that is all that matters. */
export function troublesOf(cluster: LoggedCluster): ConditionState[] {
  const ready = conditionOf(cluster, 'Ready');
  if (ready && ready.status !== 'True') return [ready];
  return cluster.conditions.filter(({ status }) => status === 'False');
}

export const inOrderOfNeed = (clusters: LoggedCluster[]): LoggedCluster[] =>
  clusters
    .map((cluster) => ({ cluster, rank: worstFirst.indexOf(standingOf(cluster)) }))
    .sort((one, other) => one.rank - other.rank || (one.cluster.name < other.cluster.name ? -1 : 1))
    .map(({ cluster }) => cluster);

function textOf({ name, provider, endpoint, kubernetesVersion, labels }: LoggedCluster): string {
  const pairs = Object.entries(labels).map((label) => label.join('='));
  return [name, provider, endpoint, kubernetesVersion, ...pairs].join(' ').toLowerCase();
}

/** The clusters that match every word of a search. A word may be a range of versions, such as `<1.34`. */
export function searchFleet(clusters: LoggedCluster[], search: string): LoggedCluster[] {
  const words = search
    .toLowerCase()
    .replace(/([<>=])\s+/g, '$1')
    .split(/[\s,]+/)
    .filter(Boolean);
  if (words.length === 0) return clusters;
  const ranges = words.filter((word) => versionRangeSchema.safeParse(word).success);
  return clusters.filter((cluster) => {
    const text = textOf(cluster);
    return words.every(
      (word) =>
        text.includes(word) ||
        (ranges.includes(word) && inVersionRange(cluster.kubernetesVersion, word)),
    );
  });
}
