// `rollcall get pods -A` on 200 clusters that answer after 100 ms, beside kubectl on each context.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { base64 } from '../test/support/certificates.ts';
import { temporaryFolder } from '../test/support/cleanup.ts';
import { succeed } from '../test/support/processes.ts';
import { findProgram } from '../test/support/programs.ts';
import { deploy, unprobed } from './support/deployment.ts';
import {
  atLeast,
  atMost,
  forEach,
  medianMs,
  millisecondsOf,
  percentile,
  round,
} from './support/figures.ts';
import { type Fleet, startFleet } from './support/fleet.ts';
import { memoryMb } from './support/usage.ts';

const [CLUSTERS, PODS, DELAY_MS] = [200, 200, 100];
const CONNECTIONS_CLOSED_MS = 32_000;

function expectCount(found: number, wanted: number) {
  if (found !== wanted) throw new Error(`${found} pods were found, of ${wanted}.`);
}

const rowsIn = (table: string) => table.match(/ Running /g)?.length ?? 0;

/** kubectl gets the clusters' own credential, and keeps its discovery cache between runs. */
async function kubectlOn({ clusters, caCert, token }: Fleet) {
  const HOME = await temporaryFolder('kubectl');
  const env = { HOME, KUBECONFIG: join(HOME, 'config') };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    users: [{ name: 'user', user: { token } }],
    contexts: clusters.map(({ name }) => ({ name, context: { cluster: name, user: 'user' } })),
    clusters: clusters.map(({ name, server }) => ({
      name,
      cluster: { server, 'certificate-authority-data': base64(caCert) },
    })),
  };
  await writeFile(env.KUBECONFIG, JSON.stringify(config));
  const kubectl = findProgram('kubectl');
  return () =>
    forEach(clusters, 8, async ({ name }) => {
      const table = await succeed(kubectl, ['--context', name, 'get', 'pods', '-A'], { env });
      expectCount(rowsIn(table), PODS);
    });
}

export async function* measure({ short }) {
  const fleet = await startFleet(CLUSTERS);
  const { api } = await deploy(fleet, unprobed);
  await fleet.servePods(PODS, DELAY_MS);
  const get =
    (wanted: number, ...flags: string[]) =>
    async () => {
      const { code, stdout, stderr } = await api.cli(['get', 'pods', '-A', ...flags]);
      if (code !== 0) throw new Error(stderr);
      expectCount(rowsIn(stdout), wanted);
    };

  const peer = await medianMs(short ? 1 : 3, await kubectlOn(fleet));
  const against = (ms: number) => `${round(ms / 1000)} s against ${round(peer / 1000)} s`;
  const getAll = get(CLUSTERS * PODS);
  const again = await medianMs(3, getAll);
  const times = [];
  while (times.length < 3) {
    await sleep(CONNECTIONS_CLOSED_MS);
    times.push(await millisecondsOf(getAll));
  }
  const own = percentile(times, 0.5);
  yield atLeast(
    'Every pod, on new connections, against kubectl 8 at a time',
    peer / own,
    10,
    '×',
    against(own),
  );
  yield {
    work: 'The same within 30 s of another search, on its connections',
    measured: `${round(peer / again)}× (${against(again)})`,
  };
  const byImage = await medianMs(3, get((CLUSTERS * PODS) / 100, '--image', 'log4j'));
  yield { work: 'The pods of one image', measured: `${round(byImage / 1000)} s` };

  /** The peak of a new server, while a reader takes whole objects as fast as it can. */
  async function peakMb(pods: number) {
    await fleet.servePods(pods, DELAY_MS);
    await api.restart();
    const headers = { authorization: `Bearer ${api.token}` };
    let lines = 0;
    for await (const chunk of (await fetch(`${api.url}/v1/search?resource=pods`, { headers }))
      .body) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      for (let at = -1; (at = bytes.indexOf('\n', at + 1)) >= 0;) lines += 1;
    }
    expectCount(lines - 1, CLUSTERS * pods);
    return memoryMb(api.pid, 'VmHWM');
  }
  const [small, large] = [await peakMb(PODS), await peakMb(10 * PODS)];
  const sizes = `${round(small)} to ${round(large)} MB`;
  yield atMost("The server's peak memory for ten times the pods", large / small, 1.2, '×', sizes);
}
