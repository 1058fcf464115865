import { z } from 'zod';
import { type Cluster, type FleetVersion, inVersionRange } from '#contract';

const datesSchema = z.record(
  z.string().regex(/^\d{1,4}\.\d{1,4}$/, 'must be a minor version, such as 1.38'),
  z.iso.date('must be a date, such as 2028-02-28'),
);

/** For upstream Kubernetes and each provider, the last day of support of each minor version. */
export const endOfLifeSchema = z
  .strictObject({ upstream: datesSchema, eks: datesSchema, gke: datesSchema, aks: datesSchema })
  .partial();

export type EndOfLifeTable = Required<z.infer<typeof endOfLifeSchema>>;
type Distribution = keyof EndOfLifeTable;

// From endoflife.date (MIT licence) as of August 2026, and for 1.37 from kubernetes.io/releases.
// A provider's date is the end of its standard support. GKE's for 1.34 is left out, since the
// one given lies before upstream's, unlike all its others.
const rows: [minor: string, upstream: string, eks?: string, gke?: string, aks?: string][] = [
  ['1.28', '2024-10-28', '2024-11-26', '2025-02-04', '2025-01-31'],
  ['1.29', '2025-02-28', '2025-03-23', '2025-04-12', '2025-03-31'],
  ['1.30', '2025-07-15', '2025-07-23', '2025-09-30', '2025-08-22'],
  ['1.31', '2025-11-11', '2025-11-26', '2026-01-16', '2025-11-01'],
  ['1.32', '2026-02-28', '2026-03-23', '2026-04-11', '2026-03-31'],
  ['1.33', '2026-06-28', '2026-07-29', '2026-08-03', '2026-07-31'],
  ['1.34', '2026-10-27', '2026-12-02', undefined, '2026-11-30'],
  ['1.35', '2027-02-28', '2027-03-27', '2027-04-11', '2027-03-31'],
  ['1.36', '2027-06-28', '2027-08-02', '2027-08-09', '2027-06-30'],
  ['1.37', '2027-10-28'],
];

const column = (index: number): Record<string, string> =>
  Object.fromEntries(rows.flatMap(({ 0: minor, [index]: date }) => (date ? [[minor, date]] : [])));

/** The built-in table, with an operator's dates added to it or in place of its own. */
export const endOfLifeTable = (newer: Partial<EndOfLifeTable> = {}): EndOfLifeTable => ({
  upstream: { ...column(1), ...newer.upstream },
  eks: { ...column(2), ...newer.eks },
  gke: { ...column(3), ...newer.gke },
  aks: { ...column(4), ...newer.aks },
});

const DAY_MS = 86_400_000;
const providers = ['eks', 'gke', 'aks'] as const;

type Versioned = Pick<Cluster, 'provider' | 'kubernetesVersion'>;

/** EKS and GKE also name themselves in their versions, such as `v1.34.1-gke.1200`. */
const distributionOf = ({ provider, kubernetesVersion }: Versioned): Distribution =>
  providers.find((name) => name === provider.toLowerCase()) ??
  providers.find((name) => kubernetesVersion.includes(`-${name}`)) ??
  'upstream';

/** When support for a cluster's minor version ends. One with no date has ended if a later one has. */
export function supportOf(
  cluster: Versioned,
  table: EndOfLifeTable,
  now: number,
): Omit<FleetVersion, 'clusters'> {
  const version = /^v?(\d{1,4}\.\d{1,4})\b/.exec(cluster.kubernetesVersion)?.[1] ?? null;
  const distribution = distributionOf(cluster);
  if (!version) return { version, distribution, endOfLife: null, ended: false };
  const dates = table[distribution];
  const isOver = (lastDay: string): boolean => now >= Date.parse(lastDay) + DAY_MS;
  const endOfLife = dates[version] ?? null;
  const ended = endOfLife
    ? isOver(endOfLife)
    : Object.entries(dates).some(
        ([other, day]) => inVersionRange(other, `>${version}`) && isOver(day),
      );
  return { version, distribution, endOfLife, ended };
}
