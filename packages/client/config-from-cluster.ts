import { networkInterfaces } from 'node:os';
import type { KubeConfig } from '@kubernetes/client-node';
import {
  addressesOf,
  clusterObjectSchema,
  controllerSecretOf,
  parseInput,
  serverOf,
  tokenInSecret,
} from '#contract';
import { configOf, loadClientNode } from './get-config.ts';

/**
 * A configuration for a `Cluster` of clusterregistry.k8s.io, with no Rollcall server. `hub` holds
 * its controller Secret. The endpoint is chosen for `clientIp`, or for this machine's addresses.
 *
 * @example
 * const hub = new KubeConfig();
 * hub.loadFromDefault();
 * const config = await getConfigFromCluster(clusterObject, { hub, clientIp: '10.0.0.7' });
 * @throws RollcallError `invalid_request` if the object is malformed, has no endpoint for this
 * client, or names no Secret with a token
 * @throws client-node's ApiException if the hub does not return the Secret
 */
export async function getConfigFromCluster(
  object: unknown,
  { hub, clientIp }: { hub: KubeConfig; clientIp?: string },
): Promise<KubeConfig> {
  const cluster = parseInput(clusterObjectSchema, object, 'Cluster');
  const server = serverOf(cluster, clientIp ? [clientIp] : addressesOf(networkInterfaces()));
  const { CoreV1Api } = await loadClientNode();
  const secret = await hub
    .makeApiClient(CoreV1Api)
    .readNamespacedSecret(controllerSecretOf(cluster));
  return configOf(cluster.metadata.name, {
    server,
    caData: cluster.spec.kubernetesApiEndpoints.caBundle,
    token: tokenInSecret(cluster, secret),
  });
}
