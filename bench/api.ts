// Reads and writes at 10,000 clusters, beside a kube-apiserver that holds them as ClusterProfiles.
import { randomInt } from 'node:crypto';
import { loadTargets, recordRounds } from '#registry/health';
import { withCleanup } from '../test/support/cleanup.ts';
import { installProfileCrd, profilesPath } from '../test/support/cluster-profiles.ts';
import { kubectlWith, startKubernetes } from '../test/support/kubernetes.ts';
import { callerOf } from './support/caller.ts';
import { deploy, unprobed } from './support/deployment.ts';
import {
  atLeast,
  forEach,
  medianMs,
  millisecondsOf,
  ratePerSecond,
  round,
} from './support/figures.ts';
import { startFleet } from './support/fleet.ts';

const SIZE = 10_000;
const PROFILES = profilesPath('default');
const anyName = () => `cluster-${randomInt(SIZE)}`;

/** Takes every cluster down and up again. All five rounds that this needs are timed. */
async function changesPerSecond(registry) {
  const targets = await loadTargets(registry, 'default');
  const reasons = [...Array(3).fill('ConnectionRefused'), ...Array(2).fill('Healthy')];
  const head = () => registry.db.selectFrom('log_heads').select('position').executeTakeFirst();
  const before = await head();
  const ms = await millisecondsOf(async () => {
    for (const [index, reason] of reasons.entries()) {
      const started = Date.now() + index * 1000;
      await recordRounds(
        registry,
        targets.map((target) => ({ target, started, ended: started, reason, message: '' })),
      );
    }
  });
  return ((await head()).position - before.position) / (ms / 1000);
}

async function listWithKubectl(kubectl) {
  const args = ['get', 'clusterprofiles', '--namespace', 'default'];
  const lines = (await kubectl(args)).trim().split('\n').length;
  if (lines !== SIZE + 1) throw new Error(`kubectl printed ${lines} lines.`);
  return medianMs(5, () => kubectl(args));
}

async function measureRollcall() {
  const { api, registry } = await deploy(await startFleet(SIZE), unprobed);
  const { token } = (await api.api('POST', '/v1/tokens', { name: 'bench', role: 'viewer' })).body;
  const call = callerOf(api.tlsUrl, token, await api.caData());
  const { kubectl } = await kubectlWith(
    (await api.api('GET', '/v1/kubeconfig?selector=none')).body,
  );
  return {
    gets: await ratePerSecond(() => call(`/v1/clusters/${anyName()}`)),
    listMs: await medianMs(9, () => call('/v1/clusters')),
    kubectlMs: await listWithKubectl(kubectl),
    profiles: (await api.api('GET', PROFILES)).body.items,
    changes: await changesPerSecond(registry),
  };
}

async function measureKubernetes(profiles) {
  const kubernetes = await startKubernetes();
  await installProfileCrd(kubernetes);
  const call = callerOf(kubernetes.server, kubernetes.tokens.admin, kubernetes.caData);
  await forEach(profiles, 16, ({ apiVersion, kind, metadata: { name, labels }, spec }) =>
    kubernetes.api('POST', PROFILES, { apiVersion, kind, metadata: { name, labels }, spec }),
  );
  const writeMs = await millisecondsOf(() =>
    forEach(profiles, 16, ({ metadata, status }) =>
      call(`${PROFILES}/${metadata.name}/status`, { status }),
    ),
  );
  return {
    changes: SIZE / (writeMs / 1000),
    gets: await ratePerSecond(() => call(`${PROFILES}/${anyName()}`)),
    listMs: await medianMs(9, () => call(`${PROFILES}?resourceVersion=0`)),
    kubectlMs: await listWithKubectl(kubernetes.kubectl),
  };
}

export async function* measure() {
  const own = await withCleanup(measureRollcall);
  const peer = await measureKubernetes(own.profiles);
  const both = (key: string, unit: string) =>
    `${round(own[key])} against ${round(peer[key])}${unit}`;
  yield atLeast('Get one cluster', own.gets / peer.gets, 3, '×', both('gets', '/s'));
  yield atLeast('List 10,000', peer.listMs / own.listMs, 4, '×', both('listMs', ' ms'));
  yield atLeast(
    'Record condition changes',
    own.changes / peer.changes,
    10,
    '×',
    both('changes', '/s'),
  );
  yield atLeast(
    'List 10,000 profiles with kubectl',
    peer.kubectlMs / own.kubectlMs,
    1,
    '×',
    both('kubectlMs', ' ms'),
  );
}
