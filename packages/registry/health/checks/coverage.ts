// Which checks a cluster gets.
import { sql } from 'kysely';
import { builtInChecks, type CheckedCluster, unknown } from '#checks';
import {
  type CheckState,
  type ConditionType,
  customCheckName,
  customCheckType,
  parseSelector,
} from '#contract';
import type { ClusterState } from '../../clusters/cluster-state.ts';
import type { Draft } from '../../store/events.ts';
import type { Writer } from '../../store/write.ts';
import { decideCondition } from '../conditions.ts';
import { listChecks } from './definitions.ts';

const SKIPPED = unknown('NotApplicable', "The cluster's skipChecks lists this check.");
const REMOVED = unknown(
  'NotApplicable',
  'The check was removed, or no longer selects the cluster.',
);

const MOVED = unknown(
  'NotApplicable',
  'The check now reads other objects, and has no verdict yet.',
);

/** Those of an org's checks that select a cluster. */
export const checksSelecting = ({ labels }: CheckedCluster, defined: CheckState[]): CheckState[] =>
  defined.filter(({ selector }) => parseSelector(selector)(labels));

export const skips = ({ skipChecks = [] }: CheckedCluster, type: ConditionType): boolean =>
  skipChecks.includes(type);

/** Takes away the conditions of checks that no longer select a cluster, and marks skipped ones. */
export function decideCoverage(cluster: ClusterState, defined: CheckState[], time: Date): Draft[] {
  const types = [
    ...builtInChecks.map(({ type }) => type),
    ...checksSelecting(cluster, defined).map(({ name }) => customCheckType(name)),
  ];
  const gone = cluster.conditions.filter(
    ({ type }) => customCheckName(type) && !types.includes(type),
  );
  return [
    ...gone.map(({ type }) => ({ type, ...REMOVED, removed: true as const })),
    ...types.filter((type) => skips(cluster, type)).map((type) => ({ type, ...SKIPPED })),
  ].flatMap((verdict) => decideCondition(cluster, verdict, time));
}

/** Ends the alert about the objects that a check read before it was changed. */
export function decideMoved(cluster: ClusterState, { name }: CheckState, time: Date): Draft[] {
  const type = customCheckType(name);
  return cluster.troubles[type] ? decideCondition(cluster, { type, ...MOVED }, time) : [];
}

/**
 * Follows a change of the org's checks, or of these clusters' settings. It does not wait for a
 * look, which a cluster that is down would never get, and it discards the looks in flight.
 */
export async function reviewCoverage(writer: Writer, clusters: ClusterState[]): Promise<void> {
  const { tx, org, time } = writer;
  const defined = await listChecks(tx, org);
  await writer.append(clusters.flatMap((cluster) => decideCoverage(cluster, defined, time)));
  await sql`
    update cluster_upkeep set checks_due = least(checks_due, ${time})
    where uid = any(${clusters.map(({ uid }) => uid)}::uuid[])`.execute(tx);
}
