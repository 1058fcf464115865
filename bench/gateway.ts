// The gateway beside kubectl proxy to one kube-apiserver, and a long reply to a slow reader.
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { openRaw } from '../test/support/gateway.ts';
import { startKubernetes } from '../test/support/kubernetes.ts';
import { startBackend } from '../test/support/modes.ts';
import { freePort } from '../test/support/processes.ts';
import { startRollcall } from '../test/support/rollcall.ts';
import { startSimulatedCluster } from '../test/support/simulated-cluster.ts';
import { defer } from '../test/support/cleanup.ts';
import { callerOf } from './support/caller.ts';
import { atLeast, atMost, forEach, ratePerSecond, round } from './support/figures.ts';
import { memoryMb } from './support/usage.ts';

const MAPS = '/api/v1/namespaces/default/configmaps';

/** The growth of the server's peak memory, in MB, while a reader takes a reply at 50 MB/s at most. */
async function passLongReply(rollcall, megabytes: number) {
  const before = memoryMb(rollcall.pid);
  const { response } = await openRaw(rollcall, `/k8s/default/long/long?${megabytes}`);
  let [bytes, most] = [0, before];
  await sleep(3000);
  for await (const chunk of response) {
    if ((bytes += chunk.length) % 1e6 >= chunk.length) continue;
    most = Math.max(most, memoryMb(rollcall.pid));
    await sleep(20);
  }
  if (bytes !== megabytes * 1e6) throw new Error(`${bytes} bytes arrived.`);
  return most - before;
}

export async function* measure() {
  const { env } = await startBackend('PostgreSQL with Redis', { durable: true });
  const kubernetes = await startKubernetes();
  const rollcall = await startRollcall({ roles: 'api', env: { ...env, ROLLCALL_RATE_LIMIT: '0' } });
  await rollcall.api('POST', '/v1/clusters', { name: 'real', kubeconfig: kubernetes.kubeconfig() });
  await forEach([...Array(100).keys()], 8, (index) =>
    kubernetes.api('POST', MAPS, {
      metadata: { name: `map-${index}` },
      data: { text: 'x'.repeat(1000) },
    }),
  );
  const port = await freePort();
  await kubernetes.follow(['proxy', `--port=${port}`], 'Starting to serve');
  const { token } = (
    await rollcall.api('POST', '/v1/tokens', { name: 'bench', role: 'viewer', gateway: 'read' })
  ).body;
  const [plain, secure] = [
    callerOf(rollcall.url, token),
    callerOf(rollcall.tlsUrl, token, await rollcall.caData()),
  ];
  const proxy = callerOf(`http://127.0.0.1:${port}`);

  // kubectl proxy serves only plain HTTP, so that is compared like for like, and TLS beside it.
  for (const [work, path] of [
    ['Get one ConfigMap', `${MAPS}/map-0`],
    ['List 100', MAPS],
  ]) {
    const through = `/k8s/default/real${path}`;
    const overTls = await ratePerSecond(() => secure(through));
    const own = await ratePerSecond(() => plain(through));
    const peer = await ratePerSecond(() => proxy(path));
    const compared = (way: string, rate: number) =>
      atLeast(
        `${work} ${way}, over kubectl proxy`,
        rate / peer,
        1,
        '×',
        `${round(rate)} against ${round(peer)}/s`,
      );
    yield compared('in plain HTTP', own);
    yield compared('on the TLS port', overTls);
  }
  const list = `/k8s/default/real${MAPS}`;
  const compressed = callerOf(rollcall.url, token, undefined, { 'accept-encoding': 'gzip' });
  yield atMost(
    'The size of a list with gzip, over its size without',
    (await compressed(list)) / (await plain(list)),
    0.2,
    '×',
  );

  const long = await startSimulatedCluster();
  defer(long.stop);
  await rollcall.api('POST', '/v1/clusters', { name: 'long', kubeconfig: long.kubeconfig() });
  const megabyte = Buffer.alloc(1e6, 'x');
  long.setFault(({ url }, response) =>
    Readable.from(Array(Number(url.split('?')[1])).fill(megabyte)).pipe(response),
  );
  yield atMost(
    'Memory for a 500 MB reply to a slow reader',
    await passLongReply(rollcall, 500),
    100,
    ' MB',
  );
}
