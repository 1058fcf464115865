import type {
  ApiConstructor,
  ApiType,
  KubeConfig,
  KubernetesObjectApi,
} from '@kubernetes/client-node';
import { gatewayUrl, type Gateway, type LoggedCluster } from '#contract';
import type { RollcallClient } from './client.ts';

/**
 * Loads client-node on demand. That takes a second, which a program that only calls the REST API
 * should not pay.
 */
export const loadClientNode = (): Promise<typeof import('@kubernetes/client-node')> =>
  import('@kubernetes/client-node');

/** A server and its credential, with certificates and key in base64. */
export interface StaticAccess {
  server: string;
  caData?: string;
  token?: string;
  certData?: string;
  keyData?: string;
}

export async function configOf(
  name: string,
  { server, caData, ...credential }: StaticAccess,
  namespace?: string,
): Promise<KubeConfig> {
  const config = new (await loadClientNode()).KubeConfig();
  config.loadFromOptions({
    clusters: [{ name, server, caData, skipTLSVerify: false }],
    users: [{ name, ...credential }],
    contexts: [{ name, cluster: name, user: name, namespace }],
    currentContext: name,
  });
  return config;
}

export function gatewayConfig(
  client: RollcallClient,
  gateway: Gateway,
  { name, namespaces }: LoggedCluster,
): Promise<KubeConfig> {
  const access = { server: gatewayUrl(gateway, name), caData: gateway.caData, token: client.token };
  return configOf(name, access, namespaces[0]);
}

/**
 * A configuration that reaches a cluster through the gateway, with the client's own token.
 *
 * @example
 * const config = await getConfig(client, 'prod');
 * console.log(config.getCurrentCluster()?.server);
 * @throws RollcallError `not_found` if no cluster has the name, or as `client.call` does
 */
export async function getConfig(client: RollcallClient, name: string): Promise<KubeConfig> {
  const [gateway, cluster] = await Promise.all([
    client.call('getGateway', {}),
    client.call('getCluster', { name }),
  ]);
  return gatewayConfig(client, gateway, cluster);
}

/**
 * One of client-node's typed APIs, such as `CoreV1Api`, for a cluster.
 *
 * @example
 * const core = await getClient(client, 'prod', CoreV1Api);
 * const { items } = await core.listNamespace();
 * @throws RollcallError as `getConfig` does
 */
export async function getClient<Api extends ApiType>(
  client: RollcallClient,
  name: string,
  api: ApiConstructor<Api>,
): Promise<Api> {
  return (await getConfig(client, name)).makeApiClient(api);
}

/**
 * client-node's API for objects of any kind, for a cluster.
 *
 * @example
 * const dynamic = await getDynamic(client, 'prod');
 * const { items } = await dynamic.list('apps/v1', 'Deployment');
 * @throws RollcallError as `getConfig` does
 */
export async function getDynamic(
  client: RollcallClient,
  name: string,
): Promise<KubernetesObjectApi> {
  const config = await getConfig(client, name);
  return (await loadClientNode()).KubernetesObjectApi.makeApiClient(config);
}
