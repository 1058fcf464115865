import type { Cluster, LiveStatus } from '#contract';
import { readCluster, requireCluster } from '../clusters/queries.ts';
import type { Connector } from '../connect/connector.ts';
import { refusal } from '../connect/failure-error.ts';
import { withClient } from '../connect/with-client.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { recordSurvey } from './inventory.ts';
import { probeTiming } from './probe-timing.ts';
import { reviewFreshness } from './review-freshness.ts';
import { survey } from './survey.ts';
import { writeIfUnchanged } from './tasks.ts';

/** Asks the cluster for its version now, and records nothing. */
export async function liveStatus(
  registry: Connector & WithSettings,
  org: string,
  name: string,
): Promise<LiveStatus> {
  const cluster = await requireCluster(registry.db, org, name);
  const { timeoutMs } = probeTiming(registry.settings, cluster.probe);
  const outcome = await withClient(registry, cluster, (link) => link.version(timeoutMs));
  if (outcome.reason === 'Healthy') return { connected: true, version: outcome.version };
  if (outcome.reason === 'LocalFault') throw refusal(outcome);
  return { connected: false, reason: outcome.reason, message: outcome.message };
}

/** Takes the inventory now, and records it as a prober would. */
export async function refreshCluster(
  registry: Store & Connector & WithSettings,
  org: string,
  name: string,
): Promise<Cluster> {
  const cluster = await requireCluster(registry.db, org, name);
  const { timeoutMs } = probeTiming(registry.settings, cluster.probe);
  const found = await withClient(registry, cluster, (link) => survey(link, timeoutMs));
  if (found.reason !== 'Healthy') throw refusal(found);
  await writeIfUnchanged(registry, cluster, async (writer) => {
    await recordSurvey(registry, writer, name, found);
    await reviewFreshness(writer, name);
  });
  return readCluster(registry.db, org, name);
}
