import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { temporaryFolder } from '../support/cleanup.ts';
import { conditionOf, enrol, eventsOf, newOrg, newToken, problem } from '../support/fleet.ts';
import { subscribe } from '../support/receivers.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';
import { testDialled, throughAgent } from '../support/ways.ts';

let rollcall;
beforeAll(async () => {
  // Only a prober makes a cluster with an agent Ready.
  rollcall = await startRollcall({ roles: throughAgent ? undefined : 'api,notifier' });
});

test('NodesReady follows the count of nodes, and alerts once', async () => {
  const org = await newOrg(rollcall, 'nodes');
  const hook = await subscribe(org, 'hook', { conditions: ['NodesReady'] });
  const cluster = await enrol(org, 'prod');
  async function count(...ready) {
    cluster.setNodes(ready.map((each) => ({ ready: each })));
    await org.api('POST', '/v1/clusters/prod/refresh');
    return conditionOf(org, 'prod', 'NodesReady');
  }

  const { lastTransitionTime } = await count(false, false, false);
  const message = '1 of 2 nodes are not ready: node-0.';
  expect(await count(false, true)).toMatchObject({ message, lastTransitionTime });
  expect((await org.api('GET', '/v1/alerts')).body.alerts).toMatchObject([{ message }]);
  const events = await eventsOf(org, 'cluster=prod');
  await count(false, true);
  expect(await eventsOf(org, 'cluster=prod')).toEqual(events);

  await count(true);
  await expect.poll(hook.alerts).toEqual(['trigger prod', 'resolve prod']);
});

test('CredentialFresh follows the date of expiry', async () => {
  const org = await newOrg(rollcall, 'dates');
  const [soon, later] = [1, 2].map((days) => new Date(Date.now() + days * 86_400_000).toJSON());
  await enrol(org, 'prod', { credentialExpires: soon });
  await org.api('PATCH', '/v1/clusters/prod', { credentialExpires: later });
  expect((await conditionOf(org, 'prod', 'CredentialFresh')).message).toContain(later);
});

test("a refresh needs an editor of the cluster's org, and a cluster that answers", async () => {
  const org = await newOrg(rollcall, 'refresh');
  const cluster = await enrol(org, 'prod');
  const refresh = (client) => client.api('POST', '/v1/clusters/prod/refresh');
  cluster.setNodes([{ nvidiaGpu: 4 }, {}]);
  expect((await org.cli(['cluster', 'refresh', 'prod'])).stdout).toMatch(/v1.34.3 +2 +4 /);
  expect(await refresh(await newToken(org, 'v', 'viewer'))).toMatchObject({ status: 403 });
  expect(await refresh(rollcall)).toMatchObject(problem(404, 'not_found'));
  await cluster.stop();
  expect((await refresh(org)).body.code).toBe('cluster_unreachable');
});

test("cluster list --version filters, and elsewhere the flag prints the program's version", async () => {
  const org = await newOrg(rollcall, 'versions');
  await enrol(org, 'old', {}, { version: 'v1.33.4-eks-113cf36' });
  await enrol(org, 'new');
  const list = (range) => org.cli(['cluster', 'list', '--version', range]);
  expect((await list('<1.34')).stdout).toMatch(/^NAME.*\nold .*\n$/);
  expect(await list('latest')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--version'),
  });
  const { body } = await org.api('GET', '/v1/clusters?version=1.34&limit=1');
  expect([body.clusters.map(({ name }) => name), body.next]).toEqual([['new'], undefined]);
  const version = await runCli(['--version']);
  for (const line of ['serve --version', 'cluster --version', 'cluster list -V']) {
    expect(await runCli(line.split(' '))).toEqual(version);
  }
});

testDialled(
  'an entry with no credential is renamed by the steps that its error gives',
  async () => {
    const org = await newOrg(rollcall, 'rename');
    const KUBECONFIG = join(await temporaryFolder(), 'config');
    await writeFile(KUBECONFIG, (await enrol(org, 'eu')).kubeconfig());
    const input = 'clusters: [{ name: europe, labels: { env: prod } }]';
    const apply = () => org.cli(['apply', '-f', '-', '--prune'], { input });

    const [, command] = /to rename a cluster, run "rollcall (.*?)"/.exec((await apply()).stderr);
    expect(await org.cli(command.split(' '), { env: { KUBECONFIG } })).toMatchObject({ code: 0 });
    expect((await apply()).stdout).toContain('1 updated, 1 removed');
    expect((await org.api('GET', '/v1/clusters')).body.clusters).toMatchObject([
      { name: 'europe', labels: { env: 'prod' } },
    ]);
  },
);
