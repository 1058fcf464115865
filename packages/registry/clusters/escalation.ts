// The rules that keep a change to a cluster from giving its caller more than it had.
import { type ClusterSettings, type Labels, parseRequirements, RollcallError } from '#contract';
import { authorize, type Principal } from '../access/principal.ts';

/** An empty list is the whole cluster. */
const widens = (before: string[], after: string[]): boolean =>
  before.length > 0 && (after.length === 0 || after.some((name) => !before.includes(name)));

/**
 * The longest leading part of the caller's selector that the labels meet, or empty text. A token's
 * selector starts with its maker's, so any leading part may be all of another token of its holder.
 */
function partMet({ selector }: Principal, labels: Labels): string {
  const requirements = parseRequirements(selector);
  const unmet = requirements.findIndex(({ meets }) => !meets(labels));
  return requirements
    .slice(0, unmet < 0 ? undefined : unmet)
    .map(({ text }) => text)
    .join();
}

export function checkBound(
  principal: Principal,
  cluster: ClusterSettings,
  wanted: ClusterSettings,
): void {
  if (widens(cluster.namespaces, wanted.namespaces)) {
    authorize(principal, 'admin', "Widening a cluster's namespaces");
  }
  const met = partMet(principal, wanted.labels);
  if (met.length <= partMet(principal, cluster.labels).length) return;
  throw new RollcallError(
    'forbidden',
    `These labels would bring the cluster within ${met}, from this token's own selector. Use another token.`,
  );
}

/**
 * A provider lends a credential that the caller does not hold, for a server of the caller's choice.
 * So the caller must gain no access to it, or be one that no selector or bound holds back.
 */
export function checkProviderUse(principal: Principal, wanted: ClusterSettings): void {
  const met = partMet(principal, wanted.labels);
  if (met) {
    throw new RollcallError(
      'forbidden',
      `This would bring a provider's credential within ${met}, from this token's own selector. ` +
        'Send a credential of your own, or use a token with no selector.',
    );
  }
  if (principal.selector || principal.gateway === 'none' || principal.role === 'admin') return;
  throw new RollcallError(
    'forbidden',
    "This would give this token the use of a provider's credential through the gateway. " +
      'Use an admin token, or an editor token with gateway none.',
  );
}
