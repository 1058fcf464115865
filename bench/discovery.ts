// 2,000 Argo CD Secrets on a real kube-apiserver, each for a simulated cluster that is then probed.
import { stringify } from 'yaml';
import { defer } from '../test/support/cleanup.ts';
import { startKubernetes } from '../test/support/kubernetes.ts';
import { startBackend } from '../test/support/modes.ts';
import { startRollcall } from '../test/support/rollcall.ts';
import { startSimulatedCluster } from '../test/support/simulated-cluster.ts';
import { atLeast, atMost, forEach, millisecondsOf, round } from './support/figures.ts';
import { startFleet } from './support/fleet.ts';
import { until } from './support/outages.ts';

const SECRETS = '/api/v1/namespaces/default/secrets';
const CHANGES = 10;
const CONTEXTS = 30;

/** Adds the same number of contexts with one command each, and with --all-contexts. */
async function* contexts(rollcall) {
  const clusters = await Promise.all(
    Array.from({ length: 2 * CONTEXTS }, () => startSimulatedCluster()),
  );
  defer(() => Promise.all(clusters.map((cluster) => cluster.stop())));
  const inputOf = (first: number) => {
    const named = clusters
      .slice(first, first + CONTEXTS)
      .map((cluster) => ({ cluster, name: `c${cluster.port}` }));
    return stringify({
      contexts: named.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
      clusters: named.map(({ name, cluster: { server, caData } }) => ({
        name,
        cluster: { server, 'certificate-authority-data': caData },
      })),
      users: named.map(({ name, cluster: { token } }) => ({ name, user: { token } })),
    });
  };
  async function add(input: string, ...flags: string[]) {
    const { code, stderr } = await rollcall.cli(['cluster', 'add', '--kubeconfig', '-', ...flags], {
      input,
    });
    if (code !== 0) throw new Error(stderr);
  }
  const singly = await millisecondsOf(() =>
    forEach(clusters.slice(0, CONTEXTS), 1, ({ port }) => add(inputOf(0), '--context', `c${port}`)),
  );
  const together = await millisecondsOf(() => add(inputOf(CONTEXTS), '--all-contexts'));
  yield {
    work: `--all-contexts for ${CONTEXTS}, against one command each`,
    measured: `${round(singly / together)}× (${round(together / 1000)} s and ${round(singly / 1000)} s)`,
  };
}

export async function* measure({ short }) {
  const size = short ? 300 : 2000;
  const [fleet, hub, { env }] = await Promise.all([
    startFleet(size + CHANGES),
    startKubernetes(),
    startBackend('PostgreSQL with Redis', { durable: true }),
  ]);
  const rollcall = await startRollcall({ env: { ...env, ROLLCALL_RATE_LIMIT: '0' } });
  yield* contexts(rollcall);

  const get = async (path: string) => (await rollcall.api('GET', `/v1/${path}`)).body;
  const config = JSON.stringify({
    bearerToken: fleet.token,
    tlsClientConfig: { caData: btoa(fleet.caCert) },
  });
  const addSecret = ({ name, server }) =>
    hub.api('POST', SECRETS, {
      metadata: { name, labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
      stringData: { name, server, config },
    });
  await forEach(fleet.clusters.slice(0, size), 16, addSecret);
  await rollcall.api('POST', '/v1/clusters', { name: 'hub', kubeconfig: hub.kubeconfig() });

  const source = { name: 'argo', kind: 'ArgoCD', cluster: 'hub', namespace: 'default' };
  const holds = async (count: number) => {
    const { state, imported } = (await get('sources/argo')).status;
    return state === 'ok' && imported === count;
  };
  let planned = 0;
  const dryRun = await millisecondsOf(async () => {
    planned = (await rollcall.api('POST', '/v1/sources?dryRun=true', source)).body.plan.length;
  });
  yield atLeast('Rows in the dry run', planned, size, '', `${round(dryRun / 1000)} s`);
  const importing = await millisecondsOf(async () => {
    await rollcall.api('POST', '/v1/sources', source);
    await until('the import', () => holds(size));
  });
  yield atMost(`Import ${round(size)} Secrets`, importing / 1000, 180, ' s');

  const steps = {
    new: [addSecret, (cluster) => cluster.uid],
    changed: [
      ({ name }) =>
        hub.api('PATCH', `${SECRETS}/${name}`, { metadata: { labels: { env: 'prod' } } }),
      (cluster) => cluster.labels.env,
    ],
    deleted: [
      ({ name }) => hub.api('DELETE', `${SECRETS}/${name}`),
      (cluster) => cluster.code === 'not_found',
    ],
  };
  for (const [what, [change, shows]] of Object.entries(steps)) {
    let slowest = 0;
    for (const cluster of fleet.clusters.slice(size)) {
      await change(cluster);
      const seen = () => until(what, async () => shows(await get(`clusters/${cluster.name}`)));
      slowest = Math.max(slowest, await millisecondsOf(seen));
    }
    yield atMost(`A ${what} Secret is followed, slowest of ${CHANGES}`, slowest / 1000, 5, ' s');
  }

  const { position } = await get('clusters?limit=1');
  await rollcall.stop();
  // Only the new process can report this entry, so its status is the one that is waited for.
  await addSecret({ name: 'in-cluster', server: 'https://kubernetes.default.svc' });
  await rollcall.restart();
  await until(
    'the restart',
    async () => (await get('sources/argo')).status.problems.length === 1 && holds(size),
  );
  const { events } = await get(`events?after=${position}&limit=1000`);
  yield atMost('Events appended by a restart', events.length, 0, '');
}
