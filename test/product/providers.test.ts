import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import {
  moreRounds,
  newOrg,
  newToken,
  problem,
  reasonsOf,
  simulate,
  untilReason,
} from '../support/fleet.ts';
import { callRaw } from '../support/gateway.ts';
import { createProvider } from '../support/providers.ts';
import { startRollcall } from '../support/rollcall.ts';

let rollcall, provider, home, account;

beforeAll(async () => {
  provider = await createProvider({ profileSourcedCLIArgsPolicy: 'Append' });
  home = await simulate();
  account = await temporaryFolder('account');
  const pod = {
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: String(home.port),
    ROLLCALL_SERVICE_ACCOUNT_DIR: account,
  };
  rollcall = await startRollcall({
    env: { ...provider.env, ...pod, ROLLCALL_PROBE_INTERVAL: '200ms' },
  });
});

function add(caller, name, { server, caData }, more = {}) {
  defer(() => caller.api('DELETE', `/v1/clusters/${name}`));
  return caller.api('POST', '/v1/clusters', {
    name,
    credentialProvider: { name: 'cloud', server, caData, ...more },
  });
}

test('a plugin runs once in a clean environment, and again only after a 401', async () => {
  const cluster = await simulate();
  await provider.give(cluster.token);
  const before = (await provider.runs()).length;
  const added = await add(rollcall, 'cached', cluster, {
    args: ['$(id)'],
    config: { region: 'eu' },
  });
  expect(added.body.credential).toMatchObject({ kind: 'provider' });
  await moreRounds(rollcall, 'cached');
  expect((await callRaw(rollcall, '/k8s/default/cached/api/v1/nodes')).status).toBe(200);

  const [run, ...more] = (await provider.runs()).slice(before);
  expect(more).toEqual([]);
  expect(run.args).toEqual(['$(id)']);
  expect(Object.keys(run.env).sort()).toEqual(['FOLDER', 'KUBERNETES_EXEC_INFO', 'PATH']);
  expect(JSON.parse(run.env.KUBERNETES_EXEC_INFO).spec).toMatchObject({
    interactive: false,
    cluster: { server: cluster.server, config: { region: 'eu' } },
  });

  await provider.give('the-next-token');
  cluster.setToken('the-next-token');
  await expect.poll(() => cluster.requests.at(-1).authorization).toBe('Bearer the-next-token');
  await moreRounds(rollcall, 'cached');
  expect(await reasonsOf(rollcall, 'cached')).toEqual(['Healthy']);
});

test('a failing plugin is CredentialUnavailable, and no outage', async () => {
  const cluster = await simulate();
  await provider.give(cluster.token);
  await add(rollcall, 'failing', cluster);
  await provider.give('fail');
  cluster.setToken('another');
  const ready = await untilReason(rollcall, 'failing', 'CredentialUnavailable');
  expect(ready).toMatchObject({
    status: 'Unknown',
    message: 'The credential provider cloud ended with 3.',
  });
  await provider.give('another');
  await untilReason(rollcall, 'failing', 'Healthy');
  expect(await reasonsOf(rollcall, 'failing')).toEqual([
    'Healthy',
    'CredentialUnavailable',
    'Healthy',
  ]);
  expect(rollcall.output()).not.toContain('secret-in-stderr');
});

test.each([
  ['flood', /printed over 256 KiB/],
  ['hang', /took over 10s/],
])('a plugin that would %s is cut off', async (fault, detail) => {
  await provider.give(fault);
  expect(await add(rollcall, fault, await simulate())).toMatchObject(
    problem(422, 'credential_rejected', detail),
  );
});

test('a plugin runs only for its orgs and its servers, with what its policies allow', async () => {
  const cluster = await simulate();
  const before = await provider.runs();
  for (const [caller, more, detail] of [
    [await newOrg(rollcall, 'other'), {}, /not one that this org may use/],
    [rollcall, { name: '/bin/sh' }, /not one that this org may use/],
    [rollcall, { server: `https://localhost:${cluster.port}` }, /may not be sent to/],
    [rollcall, { proxyUrl: `http://127.0.0.1:${cluster.port}` }, /may not be sent to/],
    [rollcall, { env: { FOLDER: '/' } }, /takes no env/],
  ]) {
    expect(await add(caller, 'refused', cluster, more)).toMatchObject(
      problem(422, 'kubeconfig_refused', detail),
    );
  }
  expect(await provider.runs()).toEqual(before);
});

test("the command line and a fleet file name a provider for a context's server", async () => {
  const cluster = await simulate();
  await provider.give(cluster.token);
  defer(() => rollcall.api('DELETE', '/v1/clusters/eks'));
  const flags = [
    '--kubeconfig',
    '-',
    '--credential-provider',
    'cloud',
    '--credential-provider-arg',
    'eks',
  ];
  expect(
    await rollcall.cli(['cluster', 'add', 'eks', ...flags], { input: cluster.kubeconfig() }),
  ).toMatchObject({ code: 0 });
  const credentialProvider = {
    name: 'cloud',
    server: cluster.server,
    caData: cluster.ca.cert,
    args: ['eks'],
  };
  const input = JSON.stringify({ clusters: [{ name: 'eks', credentialProvider }] });
  expect((await rollcall.cli(['apply', '-f', '-'], { input })).stdout).toContain('1 unchanged');
});

test('inCluster is for the operator, and follows its projected token', async () => {
  await writeFile(join(account, 'ca.crt'), home.ca.cert);
  await writeFile(join(account, 'token'), `${home.token}\n`);
  const admin = await newToken(rollcall, 'admin', 'admin');
  expect(await admin.api('POST', '/v1/clusters', { name: 'home', inCluster: true })).toMatchObject(
    problem(403, 'forbidden'),
  );
  expect(await rollcall.cli(['cluster', 'add', 'home', '--in-cluster'])).toMatchObject({ code: 0 });

  await writeFile(join(account, 'token'), 'projected-anew');
  home.setToken('projected-anew');
  await expect.poll(() => home.requests.at(-1).authorization).toBe('Bearer projected-anew');
  await moreRounds(rollcall, 'home');
  expect(await reasonsOf(rollcall, 'home')).toEqual(['Healthy']);
});
