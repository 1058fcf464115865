// The rules that keep a change to a cluster from giving its caller more than it had.
import {
  type ClusterSettings,
  type Labels,
  type LoggedCluster,
  parseRequirements,
  RollcallError,
} from '#contract';
import { checkNamespaces, checkScope, holderOf, outOfScope } from '../access/confine.ts';
import { selectorsOfMakers } from '../access/makers.ts';
import { authorize, checkWholeCredential, type Principal } from '../access/principal.ts';
import { excessOver, inScope, outlasts } from '../access/rights.ts';
import { widens } from '../clusters/decide.ts';
import type { Db } from '../store/tables.ts';

/** How many of a selector's requirements the labels meet, counted from the first. */
function leadingMet(selector: string, labels: Labels): number {
  const requirements = parseRequirements(selector);
  const unmet = requirements.findIndex(({ meets }) => !meets(labels));
  return unmet < 0 ? requirements.length : unmet;
}

/**
 * A selector, of the caller or of a token above it, that only the new labels meet. Each is a leading
 * part of the caller's, so the log is read only if the new labels meet a longer part than the old.
 */
async function selectorEntered(
  db: Db,
  principal: Principal,
  after: Labels,
  before?: Labels,
): Promise<string | undefined> {
  const metBefore = before ? leadingMet(principal.selector, before) : 0;
  const metAfter = leadingMet(principal.selector, after);
  if (metAfter <= metBefore) return undefined;
  for await (const selector of selectorsOfMakers(db, principal)) {
    const { length } = parseRequirements(selector);
    if (length <= metAfter) return length > metBefore ? selector : undefined;
  }
  return undefined;
}

const whose = ({ selector }: Principal, entered: string): string =>
  entered === selector ? "this token's own selector" : "the selector of this token's maker";

/** New labels must not bring a cluster under one of the caller's grants that would give it more. */
function checkOtherGrants({ held }: Principal, before: Labels, after: Labels): void {
  const had = held.filter((rights) => inScope(rights, before));
  const entered = held.find(
    (rights) =>
      !inScope(rights, before) &&
      inScope(rights, after) &&
      had.every((own) => excessOver(own, rights) ?? outlasts(rights, own)),
  );
  if (!entered) return;
  throw new RollcallError(
    'forbidden',
    `${holderOf(entered)} would apply to the cluster with these labels, and give you more than you have there, or for longer. Ask an admin.`,
  );
}

/** Checks the settings that a cluster is to have. `cluster` is undefined for a new one. */
export async function checkSettings(
  db: Db,
  principal: Principal,
  cluster: LoggedCluster | undefined,
  wanted: ClusterSettings,
): Promise<void> {
  if (cluster) checkScope(principal, cluster);
  if (!inScope(principal, wanted.labels))
    throw outOfScope(
      principal,
      'these labels lie outside it',
      'Give the cluster labels that match it.',
    );
  if (wanted.impersonate !== (cluster?.impersonate ?? false))
    authorize(principal, 'admin', 'Changing impersonate');
  if (!cluster) return;
  if (cluster.impersonate && !wanted.impersonate)
    checkWholeCredential(principal, 'Turning impersonate off');
  checkOtherGrants(principal, cluster.labels, wanted.labels);
  if (widens(cluster.namespaces, wanted.namespaces)) {
    authorize(principal, 'admin', "Widening a cluster's namespaces");
    const added = wanted.namespaces.filter((name) => !cluster.namespaces.includes(name));
    checkNamespaces(principal, added, 'the new bound');
  }
  const entered = await selectorEntered(db, principal, wanted.labels, cluster.labels);
  if (!entered) return;
  throw new RollcallError(
    'forbidden',
    `These labels would bring the cluster within ${whose(principal, entered)}, ${entered}. Use another token.`,
  );
}

/** Whether any rights of the caller open a cluster with these labels through the gateway. */
export const mayEnter = ({ held }: Principal, labels: Labels): boolean =>
  held.some((rights) => rights.gateway !== 'none' && inScope(rights, labels));

/**
 * A provider lends a credential that the caller does not hold, for a server of the caller's choice.
 * So the caller must gain no access to it, or be one that no selector or bound holds back.
 */
export async function checkProviderUse(
  db: Db,
  principal: Principal,
  wanted: ClusterSettings,
): Promise<void> {
  if (principal.scope)
    throw outOfScope(
      principal,
      "a provider's credential opens other clusters too",
      'Send a credential of your own.',
    );
  const entered = await selectorEntered(db, principal, wanted.labels);
  if (entered) {
    throw new RollcallError(
      'forbidden',
      `This would bring a provider's credential within ${whose(principal, entered)}, ${entered}. ` +
        'Send a credential of your own, or use a token with no selector.',
    );
  }
  if (principal.selector || !mayEnter(principal, wanted.labels)) return;
  if (principal.role === 'admin')
    return checkWholeCredential(principal, "Using a provider's credential");
  throw new RollcallError(
    'forbidden',
    "This would give this token the use of a provider's credential through the gateway. " +
      'Use an admin token, or an editor token with gateway none.',
  );
}
