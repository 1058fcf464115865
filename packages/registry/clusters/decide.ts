import { isDeepStrictEqual } from 'node:util';
import {
  type ClusterInventory,
  type ClusterSettings,
  commonNamespaces,
  type ConnectionFacts,
  defaultClusterSettings,
  inventorySchema,
  RollcallError,
  fieldError,
} from '#contract';
import { pick } from '../collections.ts';
import type { Draft } from '../store/events.ts';
import { about, type ClusterState } from './cluster-state.ts';

const settingKeys = Object.keys(defaultClusterSettings) as (keyof ClusterSettings)[];

/** A cluster that 0.1.0 registered lacks the settings that came later. */
export const settingsOf = (source: Partial<ClusterSettings>): ClusterSettings =>
  pick({ ...defaultClusterSettings, ...source }, settingKeys);

export function decideUpdate(cluster: ClusterState, wanted: ClusterSettings): Draft[] {
  const current = settingsOf(cluster);
  const changed = settingKeys.filter((key) => !isDeepStrictEqual(current[key], wanted[key]));
  if (changed.length === 0) return [];
  const data = { ...pick(wanted, changed), previous: pick(current, changed) };
  return [{ type: 'ClusterUpdated', ...about(cluster), data }];
}

export function decideRotation(
  cluster: ClusterState,
  facts: ConnectionFacts,
  revoked?: true,
): Draft[] {
  const previous = {
    endpoint: cluster.endpoint,
    credential: cluster.credential,
    ...(revoked && { revoked }),
  };
  return [{ type: 'ClusterRotated', ...about(cluster), data: { ...facts, previous } }];
}

export function decideInventory(cluster: ClusterState, found: ClusterInventory): Draft[] {
  const previous = inventorySchema.parse(cluster);
  if (isDeepStrictEqual(previous, found)) return [];
  return [{ type: 'ClusterInventoryChanged', ...about(cluster), data: { ...found, previous } }];
}

/** `ifMatch` is the list of revisions that the caller accepts, or undefined for any. */
export function checkRevision(cluster: ClusterState, ifMatch: number[] | undefined): void {
  if (!ifMatch || ifMatch.includes(cluster.revision)) return;
  throw new RollcallError(
    'stale_revision',
    `${cluster.name} is now at revision ${cluster.revision}. Read it again, then repeat the change.`,
  );
}

/** Registrations of one cluster are duplicates unless they are bounded to different namespaces. */
export const findDuplicate = (
  bound: string[],
  sameIdentity: ClusterState[],
): ClusterState | undefined =>
  sameIdentity.find(({ namespaces }) => commonNamespaces(namespaces, bound));

/** `sameIdentity` are the org's other clusters that have the identity that was just found. */
export function checkIdentity(
  current: ClusterState | undefined,
  found: { identity: string | null; namespaces: string[] },
  sameIdentity: ClusterState[],
): void {
  if (found.identity === null || found.identity === current?.identity) return;
  if (current?.identity) {
    throw fieldError(
      'force',
      `This credential reaches another cluster than ${current.name}: kube-system has another UID. ` +
        'Check the context. If the cluster was rebuilt, use force.',
      'different_cluster',
    );
  }
  const duplicate = findDuplicate(found.namespaces, sameIdentity);
  if (!duplicate) return;
  throw fieldError(
    'force',
    `This cluster is already registered as ${duplicate.name}. Use that name, or bound the two to ` +
      'different namespaces. If it is a clone, use force.',
    'duplicate_cluster',
  );
}

/** Whether a bound now admits a namespace that it did not, or any such. An empty list admits all. */
export function widens(before: string[], after: string[], namespace?: string): boolean {
  if (before.length === 0) return false;
  const isNew = (name: string): boolean => name === (namespace ?? name) && !before.includes(name);
  return after.length === 0 ? isNew(namespace ?? '') : after.some(isNew);
}
