import { type Connection, credentialKind, credentialValidity, serviceAccountOf } from '#kube';

/** When a credential ends, by Rollcall's clock. */
export interface CredentialDates {
  expires: Date | null;
  neverExpires: boolean;
  /** Half the life of a service account token. Null for a credential that cannot be renewed. */
  renewAt: Date | null;
}

/** Clocks that differ by less than this, and by less than a tenth of the token's life, agree. */
const TOLERANCE_MS = 30_000;
const LAST_DATE = Date.parse('9999-12-31T23:59:59Z');

/**
 * The dates of a credential that its cluster has just accepted. A service account token is dated
 * by the cluster's clock, which reads `clusterNow` when Rollcall's reads `now`.
 */
export function credentialDates(
  connection: Connection,
  now: number,
  clusterNow: number,
): CredentialDates {
  const { issued, expires, neverExpires } = credentialValidity(connection);
  const renewable = credentialKind(connection) === 'token' && serviceAccountOf(connection);
  if (!renewable || !issued || !expires || expires <= issued) {
    return { expires, neverExpires, renewAt: null };
  }
  const life = +expires - +issued;
  // A proxy may have given its own time, but no token comes from the future.
  const age = Math.max(clusterNow - +issued, 0);
  const agree = Math.abs(now - age - +issued) < Math.min(TOLERANCE_MS, life / 10);
  const start = agree ? +issued : Math.max(now - age, 0);
  return {
    expires: new Date(Math.min(start + life, LAST_DATE)),
    neverExpires,
    renewAt: new Date(start + life / 2),
  };
}
