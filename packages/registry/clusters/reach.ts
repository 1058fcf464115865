import { chooseEndpoint, type LiveStatus } from '#contract';
import { probeTiming } from '../health/probe-timing.ts';
import type { Registry } from '../registry.ts';
import { openCredential } from './credential.ts';
import { refusal, withLink } from './examine.ts';
import { requireCluster } from './queries.ts';

/** Asks the cluster for its version now, and records nothing. */
export async function liveStatus(
  registry: Registry,
  org: string,
  name: string,
): Promise<LiveStatus> {
  const cluster = await requireCluster(registry.db, org, name);
  const opened = await openCredential(registry, cluster);
  if ('problem' in opened) {
    return { connected: false, reason: 'CredentialUnavailable', message: opened.problem };
  }
  const { timeoutMs } = probeTiming(registry.settings, cluster.probe);
  const outcome = await withLink(registry, org, opened.value.connection, (link) =>
    link.version(timeoutMs),
  );
  if (outcome.reason === 'Healthy') return { connected: true, version: outcome.version };
  if (outcome.reason === 'LocalFault') throw refusal(outcome);
  return { connected: false, reason: outcome.reason, message: outcome.message };
}

/** The address of the cluster for a client: the longest matching clientCIDR, else its endpoint. */
export async function endpointFor(
  { db }: Registry,
  org: string,
  name: string,
  clientIp: string,
): Promise<string> {
  const { serverEndpoints, endpoint } = await requireCluster(db, org, name);
  return chooseEndpoint(serverEndpoints, clientIp) ?? endpoint;
}
