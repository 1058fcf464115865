// 5,000 ConfigMaps from one kube-apiserver to another, beside writing them there directly.
import { Pool } from 'undici';
import { defer } from '../test/support/cleanup.ts';
import { mapsIn } from '../test/support/config-maps.ts';
import { startKubernetes } from '../test/support/kubernetes.ts';
import { startBackend } from '../test/support/modes.ts';
import { startRollcall } from '../test/support/rollcall.ts';
import { KubeConfig } from '@kubernetes/client-node';
import { ClusterFederator, OWNER_LABEL, ResourceSyncer, SOURCE_ANNOTATION } from 'rollcall/syncer';
import { atLeast, atMost, forEach, millisecondsOf, round, sum } from './support/figures.ts';
import { until } from './support/outages.ts';

const AT_ONCE = 16;
const resource = { apiVersion: 'v1', kind: 'ConfigMap' };

/** So that the target stores the same either way. */
const asCopy = (name: string) => ({
  name,
  labels: { [OWNER_LABEL]: 'bench' },
  annotations: { [SOURCE_ANNOTATION]: `maps/${name}` },
});

function configOf({ kubeconfigFile }) {
  const config = new KubeConfig();
  config.loadFromFile(kubeconfigFile);
  return config;
}

async function writeDirectly(
  { server, caData, tokens },
  namespace: string,
  size: number,
  metadataOf = (name) => ({ name }),
) {
  const pool = new Pool(server, { connect: { ca: Buffer.from(caData, 'base64') } });
  defer(() => pool.destroy());
  const headers = { authorization: `Bearer ${tokens.admin}`, 'content-type': 'application/json' };
  await forEach([...Array(size).keys()], AT_ONCE, async (index) => {
    const body = JSON.stringify({
      ...resource,
      metadata: metadataOf(`map-${index}`),
      data: { value: 'x'.repeat(500) },
    });
    const reply = await pool.request({
      method: 'POST',
      path: `/api/v1/namespaces/${namespace}/configmaps`,
      headers,
      body,
    });
    await reply.body.dump();
    if (reply.statusCode !== 201) throw new Error(`A write answered ${reply.statusCode}.`);
  });
}

/** As the cluster itself counts them. */
async function writesTo(cluster) {
  const pattern =
    /^apiserver_request_total\{.*resource="configmaps".*verb="(?:POST|PUT|PATCH|DELETE)".*\} (\d+)$/gm;
  return sum(
    [...(await cluster.api('GET', '/metrics')).matchAll(pattern)].map(([, count]) => Number(count)),
  );
}

export async function* measure({ short }) {
  const size = short ? 1000 : 5000;
  const [source, target] = await Promise.all([startKubernetes(), startKubernetes()]);
  await mapsIn(source, 'maps');
  await writeDirectly(source, 'maps', size);
  for (const namespace of ['warm-up', 'direct', 'library', 'served'])
    await mapsIn(target, namespace);
  await writeDirectly(target, 'warm-up', 1000);
  const directMs = await millisecondsOf(() => writeDirectly(target, 'direct', size, asCopy));
  const rate = (ms: number) => round(size / (ms / 1000));
  const compared = (work: string, ms: number) =>
    atLeast(
      `${work}, over direct writes`,
      directMs / ms,
      0.8,
      '×',
      `${rate(ms)} against ${rate(directMs)}/s`,
    );

  async function runLibrary() {
    const federator = new ClusterFederator({
      client: configOf(target),
      resource,
      namespace: 'library',
      owner: 'bench',
    });
    const from = { sourceClient: configOf(source), sourceNamespace: 'maps', resource };
    const syncer = new ResourceSyncer({ name: 'bench', ...from, federator, concurrency: AT_ONCE });
    const stop = new AbortController();
    await syncer.start(stop.signal);
    await until('the copies', () => syncer.pending === 0);
    stop.abort();
  }
  yield compared('rollcall/syncer', await millisecondsOf(runLibrary));

  const { env } = await startBackend('PostgreSQL', { durable: true });
  const rollcall = await startRollcall({ env });
  await rollcall.api('POST', '/v1/clusters', { name: 'source', kubeconfig: source.kubeconfig() });
  await rollcall.api('POST', '/v1/clusters', {
    name: 'target',
    labels: { target: '' },
    kubeconfig: target.kubeconfig(),
  });
  const sync = {
    name: 'bench',
    resource,
    source: { cluster: 'source', namespace: 'maps' },
    target: { selector: 'target', namespace: 'served' },
  };
  const last = `/api/v1/namespaces/served/configmaps/map-${'9'.repeat(String(size).length - 1)}`;
  const servedMs = await millisecondsOf(async () => {
    await rollcall.api('POST', '/v1/syncs', sync);
    await until('the last copy by name', () => target.api('GET', last).catch(() => false));
  });
  yield compared('/v1/syncs', servedMs);

  const stateIs = (wanted: string) => async () =>
    (await rollcall.api('GET', '/v1/syncs/bench')).body.status.state === wanted;
  await until('the sync', stateIs('ok'));
  const before = await writesTo(target);
  await runLibrary();
  await rollcall.restart();
  await until('the restart', stateIs('waiting'));
  await until('the sync', stateIs('ok'));
  yield atMost('Writes when both start again', (await writesTo(target)) - before, 0, '');
}
