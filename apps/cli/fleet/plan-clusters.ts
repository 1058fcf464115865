import { describeEndpoint, differences, type RollcallClient } from '#client';
import {
  commonNamespaces,
  defaultClusterSettings,
  RollcallError,
  type Cluster,
  type ClusterSettings,
  type Registration,
} from '#contract';
import { replaceSettings } from '../replace-settings.ts';
import { isOutOfScope, planEach, removalOf, type Change, type Planner } from './change.ts';
import type { WantedCluster } from './cluster-entries.ts';
import type { FleetDocument } from './fleet-document.ts';

/** An entry's change, and the cluster as it will be. */
interface Planned {
  wanted: WantedCluster;
  change: Change;
  after: Cluster;
}

/** What a fleet file decides about a cluster. */
function managedPart(cluster: Cluster): object {
  const { credential } = cluster;
  const settings = Object.entries(cluster).filter(([key]) => key in defaultClusterSettings);
  const summary = `${credential.kind}, generation ${credential.generation}`;
  return {
    endpoint: describeEndpoint(cluster),
    credential: summary,
    ...Object.fromEntries(settings),
  };
}

/** The settings that a cluster is to have. One that the file leaves out returns to its default. */
function settingsOf({ settings, credential }: WantedCluster, before?: Cluster): ClusterSettings {
  if (before && before.namespaces.length > 0 && !settings.namespaces) {
    throw new Error(
      `It is bounded to the namespaces ${before.namespaces.join(', ')}. ` +
        'List them, or write "namespaces: []" to lift the bound.',
    );
  }
  if (before?.impersonate && settings.impersonate === undefined) {
    throw new Error(
      'It impersonates. Write "impersonate: true", or "impersonate: false" to give callers its whole credential.',
    );
  }
  // These two settings describe the credential, so they are kept if the file does not manage it.
  const kept = before &&
    !credential && { renew: before.renew, credentialExpires: before.credentialExpires };
  return { ...defaultClusterSettings, ...kept, ...settings };
}

/** Whether two registrations cover the same part of one cluster. */
const overlap = (a: Cluster, b: Cluster): boolean =>
  a.identity !== null &&
  a.identity === b.identity &&
  commonNamespaces(a.namespaces, b.namespaces) !== undefined;

const preview = (client: RollcallClient, body: Registration): Promise<Cluster> =>
  client.call('registerCluster', { body, query: { dryRun: 'true' } });

async function planEntry(
  client: RollcallClient,
  wanted: WantedCluster,
  before: Cluster | undefined,
  pruned: Cluster[],
): Promise<Planned> {
  const { name, credential } = wanted;
  const settings = settingsOf(wanted, before);
  const planned = (after: Cluster, commit: Change['commit']): Planned => {
    const from = before ? managedPart(before) : defaultClusterSettings;
    const found = differences(from, managedPart(after));
    const change: Change =
      found.length === 0
        ? { kind: 'cluster', name, action: 'none', differences: [] }
        : {
            kind: 'cluster',
            name,
            action: before ? 'update' : 'create',
            differences: found,
            commit,
          };
    return { wanted, after, change };
  };

  const keepsAgent = credential?.agent && !credential.force && before?.credential.kind === 'agent';
  if (!credential || keepsAgent) {
    if (before) {
      return planned({ ...before, ...settings }, () => replaceSettings(client, before, settings));
    }
    throw new Error(
      'It is not registered. Give it a kubeconfig or static, or run "rollcall cluster add" first. ' +
        'A stored credential cannot move to a new name: to rename a cluster, ' +
        `run "rollcall cluster add ${name} --force" with the context and flags of its old name, then apply with --prune.`,
    );
  }

  const body = { name, ...settings, ...credential };
  const after = await preview(client, body).catch(async (error: unknown) => {
    // A duplicate of a cluster that is being pruned is a rename. It needs force, because the old
    // name is removed only after the new one is registered.
    const isDuplicate = error instanceof RollcallError && error.code === 'duplicate_cluster';
    if (!isDuplicate || before || pruned.length === 0) throw error;
    body.force = true;
    const renamed = await preview(client, body);
    if (pruned.some((old) => overlap(old, renamed))) return renamed;
    throw error;
  });
  return planned(after, async () => {
    const { agentToken } = await client.call('registerCluster', { body });
    return agentToken && `Its agent token is shown only this once: ${agentToken}`;
  });
}

/**
 * Reports new entries that are the same cluster as another entry. The server checks each entry
 * alone, so it cannot see that two new ones are one cluster.
 */
function checkDuplicates(document: FleetDocument, plans: Planned[]): void {
  const byIdentity = new Map<string | null, Cluster[]>();
  const isNew = ({ change }: Planned): boolean => change.action === 'create';
  for (const plan of [...plans.filter((each) => !isNew(each)), ...plans.filter(isNew)]) {
    const { wanted, after } = plan;
    if (after.identity === null) continue;
    const others = byIdentity.get(after.identity) ?? [];
    const duplicate = others.find((other) => overlap(other, after));
    if (duplicate && isNew(plan) && !wanted.credential?.force) {
      const remedy = 'Remove one, bound them to different namespaces, or write "force: true".';
      document.report(
        wanted.path,
        `${wanted.name}: It is the same cluster as ${duplicate.name}. ${remedy}`,
      );
    }
    byIdentity.set(after.identity, [...others, after]);
  }
}

export function clusterPlanner(document: FleetDocument, entries: WantedCluster[]): Planner {
  return async (client, { prune, caller, progress, onRefused }) => {
    if (prune && entries.length === 0) {
      const remedy = 'Remove them with "rollcall cluster remove".';
      document.report(['clusters'], `an empty list never prunes every cluster. ${remedy}`);
      return [];
    }
    const { clusters } = await client.call('listClusters', {});
    const registered = new Map(clusters.map((cluster) => [cluster.name, cluster]));
    const listed = new Set(entries.map(({ name }) => name));
    const pruned = clusters.filter(
      ({ name, source, labels }) =>
        prune && !listed.has(name) && !source && !isOutOfScope(caller, 'editor', labels),
    );

    let checked = 0;
    const plans = await planEach(
      { kind: 'cluster', stored: registered, onRefused },
      entries,
      (wanted, before) =>
        planEntry(client, wanted, before, pruned).finally(() =>
          progress(`Checked ${++checked} of ${entries.length} clusters`),
        ),
    );
    checkDuplicates(document, plans);
    for (const { wanted, change, after } of plans) {
      const states = [registered.get(wanted.name) ?? after, after];
      if (
        change.action !== 'none' &&
        states.some(({ labels }) => isOutOfScope(caller, 'editor', labels))
      )
        document.report(
          wanted.path,
          `${wanted.name}: It lies outside your scope, or would with these labels. See "rollcall whoami".`,
        );
    }

    const removals = pruned.map(({ name }) =>
      removalOf('cluster', name, () => client.call('removeCluster', { name })),
    );
    return [...plans.map(({ change }) => change), ...removals];
  };
}
