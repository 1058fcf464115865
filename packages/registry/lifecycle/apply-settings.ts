import { isDeepStrictEqual } from 'node:util';
import type { ClusterSettings } from '#contract';
import type { Principal } from '../access/principal.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { decideUpdate, settingsOf } from '../clusters/decide.ts';
import { reviewCoverage } from '../health/checks/coverage.ts';
import { setProbeTiming } from '../health/health-rows.ts';
import type { Writer } from '../store/write.ts';
import { checkJoiningBridges, checkReimport } from './bridge-escalation.ts';
import { checkBound } from './escalation.ts';

/** Takes the default from whichever cluster has it. */
export async function clearDefault(writer: Writer): Promise<void> {
  const holders = await writer.tx
    .selectFrom('clusters')
    .select('state')
    .where('org', '=', writer.org)
    .where((eb) => eb.ref('is_default'))
    .execute();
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
  await checkBound(writer.tx, principal, cluster, wanted);
  const changed = { ...cluster, ...wanted };
  await checkJoiningBridges(writer, principal, changed, cluster);
  if (wanted.ttl !== null && wanted.ttl !== cluster.ttl) {
    await checkReimport(writer, principal, changed);
  }
  if (wanted.default && !cluster.default) await clearDefault(writer);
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
