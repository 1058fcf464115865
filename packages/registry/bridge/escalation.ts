// Sources and syncs work with the clusters' own credentials. These rules keep a caller from
// reaching through one what it cannot reach itself.
import { type Labels, selectorImplies, type SyncRequest } from '#contract';
import { checkNamespace, outOfReach } from '../access/confine.ts';
import { checkWholeCredential, type Principal } from '../access/principal.ts';
import { reaches, reachOf, type Rights } from '../access/rights.ts';

export type Labelled = { name: string; labels: Labels };

/**
 * A source registers clusters with any server and labels, so no selector could hold it. Unless they
 * impersonate, callers then act as their whole credentials.
 */
export function checkSourceControl(principal: Principal): void {
  checkNamespace(principal, undefined, 'a source');
  checkWholeCredential(principal, 'A source');
  if (!reachOf(principal)) return;
  throw outOfReach(principal, 'a source may import any', 'Use a token with no selector or scope.');
}

export function checkOrigin(
  rights: Rights,
  { name, source }: SyncRequest,
  origin: Labelled | undefined,
): void {
  if (!origin || !reaches(rights, origin.labels))
    throw outOfReach(rights, `the sync ${name} reads ${source.cluster}`);
  checkNamespace(rights, source.namespace, `the sync ${name}`);
}

/** Every cluster and namespace that a sync could ever write to must lie within the caller's reach. */
export function checkTargets(rights: Rights, { name, source, target }: SyncRequest): void {
  if (!selectorImplies(target.selector, reachOf(rights))) {
    throw outOfReach(
      rights,
      `the sync ${name} may write to others`,
      'Add that to its target selector, or use another token.',
    );
  }
  checkNamespace(rights, target.namespace ?? source.namespace, `the sync ${name}`);
}

/** Whoever chooses what a sync reads must reach that, and all that it writes to. */
export function checkSyncControl(rights: Rights, sync: SyncRequest, origin: Labelled): void {
  checkOrigin(rights, sync, origin);
  checkTargets(rights, sync);
}
