import { type LoggedCluster, RollcallError } from '#contract';
import type { Rights } from '../access/rights.ts';

/** It keeps `system:` names, and the cluster's other users and groups, out of every caller's reach. */
const PREFIX = 'rollcall:';

/** Who a caller is on a cluster that impersonates. */
export interface Impersonation {
  user: string;
  groups: string[];
}

/**
 * The caller, with the groups of the rights that allow its request. RBAC allows a request only if
 * one of the groups does, so joining them gives no more than the best of those rights.
 */
export function impersonationOf(
  actor: string,
  cluster: LoggedCluster,
  allowing: Rights[],
): Impersonation | undefined {
  if (!cluster.impersonate) return undefined;
  // A header loses the space at its end, which would make two people one.
  if (/\p{Cc}|\s$/u.test(actor)) {
    throw new RollcallError(
      'forbidden',
      'Your username has a control character or ends in a space, so it cannot be passed to the cluster. Change it at the issuer.',
    );
  }
  const groups = new Set(allowing.flatMap(({ kubernetesGroups }) => kubernetesGroups));
  return { user: PREFIX + actor, groups: [...groups].map((group) => PREFIX + group) };
}

/** Headers are written as Latin-1, and Kubernetes reads their bytes as UTF-8. */
const utf8Bytes = (text: string): string => Buffer.from(text).toString('latin1');

export const impersonationHeaders = ({
  user,
  groups,
}: Impersonation): Record<string, string | string[]> => ({
  'impersonate-user': utf8Bytes(user),
  'impersonate-group': groups.map(utf8Bytes),
});

/** Whether a stream that was opened as `then` has nothing that its caller lacks `now`. */
export const stillHolds = (
  then: Impersonation | undefined,
  now: Impersonation | undefined,
): boolean =>
  then && now ? then.groups.every((group) => now.groups.includes(group)) : then === now;
