import { conditionOf, type Expiry, type LoggedCluster } from '#contract';
import type { CertificateExpiry } from '#kube';
import type { Db } from '../store/tables.ts';

const SHORT_LIFE_MS = 48 * 3_600_000;

/** The life of an imported token that is so short that its hub rewrites it. Otherwise undefined. */
export function rewrittenLife({ source, credential }: LoggedCluster): number | undefined {
  const life = Date.parse(credential.expires ?? '') - Date.parse(credential.rotated);
  return source !== null && life <= SHORT_LIFE_MS ? life : undefined;
}

/** Whether Rollcall or a hub replaces the credential before it ends, with no sign of failing to. */
function isReplacedInTime(cluster: LoggedCluster): boolean {
  const { status, reason } = conditionOf(cluster, 'CredentialFresh') ?? {};
  const isFailing = status === 'False' && reason !== 'ServerCertificateExpiring';
  return (cluster.renew || rewrittenLife(cluster) !== undefined) && !isFailing;
}

const KINDS = {
  leaf: 'certificate',
  intermediate: 'intermediate certificate',
  ca: 'CA certificate',
};

function describe(certificate: Omit<CertificateExpiry, 'expires'> | null): string {
  const { owner = 'server', kind = 'leaf' } = certificate ?? {};
  return `${owner} ${KINDS[kind]}`;
}

/** Returns a function that lists what of a cluster expires before a time, the earliest first. */
export async function readExpiries(
  db: Db,
  org: string,
  before: string,
): Promise<(cluster: LoggedCluster) => Expiry[]> {
  const rows = await db
    .selectFrom('cluster_upkeep')
    .innerJoin('clusters', 'clusters.uid', 'cluster_upkeep.uid')
    .select(['clusters.uid', 'server_expires', 'expiring_certificate'])
    .where('org', '=', org)
    .where('server_expires', '<', new Date(before))
    .execute();
  const certificates = new Map(rows.map((row) => [row.uid, row]));
  return (cluster) => {
    const certificate = certificates.get(cluster.uid);
    const dates = {
      credential: isReplacedInTime(cluster) ? null : cluster.credential.expires,
      'stated expiry': cluster.credentialExpires,
      [describe(certificate?.expiring_certificate ?? null)]: certificate?.server_expires?.toJSON(),
    };
    return Object.entries(dates)
      .flatMap(([what, expires]) => (expires && expires < before ? { what, expires } : []))
      .sort((one, other) => Date.parse(one.expires) - Date.parse(other.expires));
  };
}
