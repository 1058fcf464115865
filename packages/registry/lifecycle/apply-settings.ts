import { isDeepStrictEqual } from 'node:util';
import type { ClusterSettings } from '#contract';
import { outOfScope } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import { inScope } from '../access/rights.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { decideUpdate, settingsOf } from '../clusters/decide.ts';
import { reviewCoverage } from '../health/checks/coverage.ts';
import { setProbeTiming } from '../health/health-rows.ts';
import type { Writer } from '../store/write.ts';
import { checkJoiningBridges, checkReimport } from './bridge-escalation.ts';
import { checkSettings } from './escalation.ts';

/** Takes the default from whichever cluster has it. */
export async function clearDefault(writer: Writer, principal: Principal): Promise<void> {
  const holders = await writer.tx
    .selectFrom('clusters')
    .select('state')
    .where('org', '=', writer.org)
    .where((eb) => eb.ref('is_default'))
    .execute();
  const outside = holders.find(({ state }) => !inScope(principal, state.labels));
  if (outside)
    throw outOfScope(principal, `the default is now ${outside.state.name}, which lies outside it`);
  await writer.append(
    holders.flatMap(({ state }) => decideUpdate(state, { ...settingsOf(state), default: false })),
  );
}

/** The settings that decide which checks a cluster gets, and what they find. */
const affectsChecks = ['labels', 'skipChecks', 'namespaces', 'provider'] as const;

export async function applySettings(
  writer: Writer,
  principal: Principal,
  cluster: ClusterState,
  wanted: ClusterSettings,
): Promise<void> {
  await checkSettings(writer.tx, principal, cluster, wanted);
  const changed = { ...cluster, ...wanted };
  await checkJoiningBridges(writer, principal, changed, cluster);
  if (wanted.ttl !== null && wanted.ttl !== cluster.ttl) {
    await checkReimport(writer, principal, changed);
  }
  if (wanted.default && !cluster.default) await clearDefault(writer, principal);
  await writer.append(decideUpdate(cluster, wanted));
  const { interval, timeout } = cluster.probe;
  if (wanted.probe.interval !== interval || wanted.probe.timeout !== timeout) {
    await setProbeTiming(writer, cluster.uid, wanted.probe);
  }
  const before = settingsOf(cluster);
  if (affectsChecks.some((key) => !isDeepStrictEqual(before[key], wanted[key]))) {
    await reviewCoverage(writer, [changed]);
  }
}
