import { Gauge, Registry as Metrics } from 'prom-client';
import { conditionOf, conditionStatusSchema } from '#contract';
import { listSubscriptions } from '../alerts/subscriptions/queries.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { metricLabels } from '../clusters/metric-labels.ts';
import type { WithUnrecorded } from '../clusters/unrecorded.ts';
import type { Store } from '../store/parts.ts';

const seconds = (time: Date | string): number => new Date(time).getTime() / 1000;

/** The format escapes only newlines, and a terminal would obey the other control characters. */
const printable = (text: string): string =>
  text.replace(/(?!\n)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, '\uFFFD');

const LABELS_METRIC = 'rollcall_cluster_labels_info';

/**
 * prom-client would go through every label of the fleet for each cluster. Names and labels hold no
 * character that the format escapes.
 */
function labelsMetric(clusters: ClusterState[]): string {
  const series = clusters.map(({ org, name: cluster, labels }) => {
    const pairs = Object.entries({ org, cluster, ...metricLabels(labels) });
    return `${LABELS_METRIC}{${pairs.map(([key, value]) => `${key}="${value}"`).join()}} 1\n`;
  });
  const help = `# HELP ${LABELS_METRIC} Always 1, with the cluster's labels to join on.`;
  return `${help}\n# TYPE ${LABELS_METRIC} gauge\n${series.join('')}`;
}

/** An org's clusters and subscriptions in Prometheus' text format. A value that is not known is absent. */
export async function orgMetrics(
  parts: Pick<Store, 'db' | 'limiters'> & WithUnrecorded,
  org: string,
): Promise<{ type: string; text: string }> {
  const metrics = new Metrics();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({
      name: `rollcall_${name}`,
      help,
      labelNames: ['org', ...labelNames],
      registers: [metrics],
    });
  const info = gauge('cluster_info', 'Always 1.', 'cluster', 'provider', 'version');
  const condition = gauge(
    'cluster_condition',
    '1 for the status that a condition has, else 0.',
    'cluster',
    'condition',
    'status',
  );
  const notJoined = gauge(
    'cluster_agent_not_joined',
    '1 until its first agent connects, and then absent.',
    'cluster',
  );
  const heartbeat = gauge(
    'cluster_last_heartbeat_timestamp_seconds',
    'When the last round ended.',
    'cluster',
  );
  const latency = gauge(
    'cluster_probe_latency_seconds',
    'How long the last round took.',
    'cluster',
  );
  const badPath = gauge(
    'cluster_bad_path',
    '1 while a prober in the location fails to reach it and another stands in, and then absent.',
    'cluster',
    'location',
  );
  const expiry = gauge(
    'cluster_credential_expiry_timestamp_seconds',
    'When the credential expires.',
    'cluster',
  );
  const nodes = gauge('cluster_nodes', 'Nodes.', 'cluster');
  const gpus = gauge('cluster_gpus', 'Allocatable GPUs.', 'cluster', 'vendor');
  const failing = gauge(
    'subscription_failing',
    '1 if it keeps failing or is disabled, else 0.',
    'subscription',
  );
  const pending = gauge('subscription_pending_deliveries', 'Deliveries that wait.', 'subscription');

  const query = parts.db
    .selectFrom('clusters')
    .innerJoin('cluster_health', 'cluster_health.uid', 'clusters.uid')
    .select(['state', 'last_heartbeat', 'round', 'bad_path'])
    .where('clusters.org', '=', org)
    .orderBy('name');
  const rows = await parts.limiters.reads.run(org, () => query.execute());
  for (const { state, last_heartbeat, round, bad_path } of rows) {
    const own = { org, cluster: state.name };
    info.set(
      { ...own, provider: printable(state.provider), version: printable(state.kubernetesVersion) },
      1,
    );
    for (const { type, status: actual } of parts.unrecorded.apply(state).conditions) {
      for (const status of conditionStatusSchema.options) {
        condition.set({ ...own, condition: type, status }, Number(status === actual));
      }
    }
    if (conditionOf(state, 'Ready')?.reason === 'AgentNotJoined') notJoined.set(own, 1);
    heartbeat.set(own, seconds(last_heartbeat));
    if (+round > 0) latency.set(own, (+last_heartbeat - +round) / 1000);
    if (bad_path) badPath.set({ ...own, location: bad_path.location }, 1);
    const expires = [state.credential.expires ?? [], state.credentialExpires ?? []].flat();
    if (expires.length > 0) expiry.set(own, Math.min(...expires.map(seconds)));
    if (state.nodes !== null) nodes.set(own, state.nodes);
    if (state.nvidiaGpu !== null) gpus.set({ ...own, vendor: 'nvidia' }, state.nvidiaGpu);
    if (state.amdGpu !== null) gpus.set({ ...own, vendor: 'amd' }, state.amdGpu);
  }
  for (const { name: subscription, status } of await listSubscriptions(parts, org)) {
    failing.set({ org, subscription }, Number(status.state !== 'ok'));
    pending.set({ org, subscription }, status.pending);
  }
  const labels = labelsMetric(rows.map((row) => row.state));
  return { type: metrics.contentType, text: `${await metrics.metrics()}\n${labels}` };
}
