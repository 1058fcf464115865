import { beforeAll, expect, test } from 'vitest';
import { startKubernetes } from '../support/kubernetes.ts';
import { modes, quickRounds, startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { conditionOf, expectTheStory } from './steps.ts';

let kubernetes;

beforeAll(async () => {
  kubernetes = await startKubernetes();
  // More than one page of nodes, with GPUs on the first page and the last.
  await kubernetes.createNodes([
    { nvidiaGpu: 8 },
    ...Array(510).fill({}),
    { nvidiaGpu: 4 },
    { amdGpu: 2 },
  ]);
});

test.each(modes)(
  'on %s, a real cluster is counted, and its outage is in its history',
  async (mode) => {
    const { env } = await startBackend(mode);
    const rollcall = await startRollcall({ env: { ...env, ...quickRounds } });

    await expectTheStory(rollcall, kubernetes);

    const { body: cluster } = await rollcall.api('GET', '/v1/clusters/prod');
    expect(cluster).toMatchObject({
      endpoint: kubernetes.server,
      kubernetesVersion: (await kubernetes.api('GET', '/version')).gitVersion,
      nodes: 513,
      nvidiaGpu: 12,
      amdGpu: 2,
    });
    expect(conditionOf(cluster, 'NodesReady').status).toBe('True');
    expect(await rollcall.stop()).toBe(0);
  },
);
