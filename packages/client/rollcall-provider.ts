import { z } from 'zod';
import { nameSchema, parseInput, RollcallError, type Cluster } from '#contract';
import type { RollcallClient } from './client.ts';
import { gatewayConfig } from './get-config.ts';
import type { HostProvider } from './host-env.ts';

const configSchema = z.strictObject({ cluster: nameSchema.optional() }).default({});

async function defaultCluster(client: RollcallClient): Promise<Cluster> {
  const found = (await client.call('listClusters', {})).clusters.find((one) => one.default);
  if (found) return found;
  throw new RollcallError('not_found', 'The org has no default cluster. Name one in the config.');
}

/**
 * A provider for `fromHostEnv` that goes through the gateway. Its config is `{cluster}`, or nothing
 * for the org's default cluster. Its `providerState` is the whole cluster.
 *
 * @example
 * const host = await fromHostEnv(
 *   { provider: { name: 'rollcall', config: { cluster: 'prod' } } },
 *   { providers: { rollcall: rollcallProvider(client) } },
 * );
 * @throws RollcallError from the provider, if its config is malformed or there is no such cluster
 */
export const rollcallProvider =
  (client: RollcallClient): HostProvider =>
  async (given) => {
    const { cluster: name } = parseInput(configSchema, given, "provider's config");
    const cluster = await (name ? client.call('getCluster', { name }) : defaultCluster(client));
    const config = await gatewayConfig(client, await client.call('getGateway', {}), cluster);
    const { labels, ephemeral, ingressClasses, planning } = cluster;
    return { config, labels, ephemeral, ingressClasses, planning, providerState: cluster };
  };
