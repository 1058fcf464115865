// Sources and syncs work with the clusters' own credentials. These rules keep a caller from
// reaching through one what it cannot reach itself.
import {
  type Labels,
  parseSelector,
  RollcallError,
  selectorImplies,
  type SyncRequest,
} from '#contract';
import type { Principal } from '../access/principal.ts';

export type Labelled = { name: string; labels: Labels };

export const outside = (
  { selector }: Principal,
  cause: string,
  remedy = 'Use another token.',
): RollcallError =>
  new RollcallError(
    'forbidden',
    `This token reaches only clusters with ${selector}, and ${cause}. ${remedy}`,
  );

/** A source registers clusters with any server and labels, so no selector could hold it. */
export function checkSourceControl(principal: Principal): void {
  if (!principal.selector) return;
  throw outside(principal, 'a source may import any', 'Use a token with no selector.');
}

export function checkOrigin(
  principal: Principal,
  sync: SyncRequest,
  origin: Labelled | undefined,
): void {
  if (origin && parseSelector(principal.selector)(origin.labels)) return;
  throw outside(principal, `the sync ${sync.name} reads ${sync.source.cluster}`);
}

/** Every cluster that a sync could ever write to must lie within the caller's selector. */
export function checkTargets(principal: Principal, { name, target }: SyncRequest): void {
  if (selectorImplies(target.selector, principal.selector)) return;
  throw outside(
    principal,
    `the sync ${name} may write to others`,
    'Add that to its target selector, or use another token.',
  );
}

/** Whoever chooses what a sync reads must reach that, and all that it writes to. */
export function checkSyncControl(principal: Principal, sync: SyncRequest, origin: Labelled): void {
  checkOrigin(principal, sync, origin);
  checkTargets(principal, sync);
}
