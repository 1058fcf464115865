import { isDeepStrictEqual } from 'node:util';
import type { RollcallClient } from '#client';
import {
  type Cluster,
  defaultCheckRules,
  defaultClusterSettings,
  defaultGrantTerms,
  defaultRulesOf,
  RollcallError,
  toSourceRequest,
} from '#contract';
import { listStandingSyncs, toSyncRequest } from './plan-bridges.ts';
import { toSilenceRequest } from './plan-silences.ts';

type Fleet = Record<string, object[]>;

/** Those fields of an item that have a default and differ from it. */
function changedFrom(defaults: object, item: object): object {
  const usual = new Map(Object.entries(defaults));
  return Object.fromEntries(
    Object.entries(item).filter(
      ([key, value]) => usual.has(key) && !isDeepStrictEqual(usual.get(key), value),
    ),
  );
}

const clusterEntry = (cluster: Cluster): object => ({
  name: cluster.name,
  ...(cluster.credential.kind === 'agent' && { agent: true }),
  ...changedFrom(defaultClusterSettings, cluster),
});

/** How to read each section that only some callers may. */
const sections: Record<string, (client: RollcallClient) => Promise<object[]>> = {
  checks: async (client) =>
    (await client.call('listChecks', {})).checks.map(({ name, resource, ...rules }) => ({
      name,
      resource,
      ...changedFrom(defaultCheckRules, rules),
    })),
  grants: async (client) =>
    (await client.call('listGrants', {})).grants.map(({ name, ...terms }) => ({
      name,
      ...changedFrom(defaultGrantTerms, terms),
    })),
  subscriptions: async (client) =>
    (await client.call('listSubscriptions', {})).subscriptions.map(({ name, kind, ...rules }) => ({
      name,
      kind,
      ...changedFrom(defaultRulesOf(kind), rules),
    })),
  silences: async (client) =>
    (await client.call('listSilences', {})).silences.map(toSilenceRequest),
  syncs: async (client) => (await listStandingSyncs(client)).map(toSyncRequest),
};

/** The org as a fleet file, and the sections that the caller may not read. */
export async function exportFleet(
  client: RollcallClient,
): Promise<{ fleet: Fleet; withheld: string[] }> {
  const { clusters } = await client.call('listClusters', {});
  const { sources } = await client.call('listSources', {});
  // An imported cluster belongs to its source, and an entry for it would fight with that.
  const importers = new Set<string | null>(sources.map(({ name }) => name));
  const own = clusters.filter(({ source }) => !importers.has(source));
  const fleet: Fleet = {
    // A prune refuses an empty list of clusters.
    ...(own.length > 0 && { clusters: own.map(clusterEntry) }),
    sources: sources.map(toSourceRequest),
  };
  const withheld: string[] = [];
  for (const [section, read] of Object.entries(sections)) {
    try {
      fleet[section] = await read(client);
    } catch (error) {
      if (!(error instanceof RollcallError && error.code === 'forbidden')) throw error;
      withheld.push(section);
    }
  }
  return { fleet, withheld };
}
