import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { beforeAll, describe, expect, test } from 'vitest';
import { temporaryFolder } from '../support/cleanup.ts';
import { installProfileCrd, profilesPath } from '../support/cluster-profiles.ts';
import { mapsIn } from '../support/config-maps.ts';
import * as fleet from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { errorLines } from '../support/log-lines.ts';
import { modes, quickRounds, startBackend } from '../support/modes.ts';
import { startPagerDuty, subscribe } from '../support/receivers.ts';
import { buildRelease, releases } from '../support/releases.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';

const ROUTING_KEY = 'a'.repeat(32);

let hub;
beforeAll(async () => {
  hub = await startKubernetes();
  await installProfileCrd(hub);
});

/** Runs a command that must succeed, and returns what it printed. */
async function printed(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stderr).toBe(0);
  return stdout;
}

const read = async (client, path) => (await client.api('GET', `/v1/${path}`)).body;

/** What was stored, without what moves by itself. */
async function contentsOf(client) {
  const moving = /^(lastHeartbeatTime|lastUsed|position)$/;
  const kinds = ['clusters', 'tokens', 'orgs', 'subscriptions', 'silences', 'sources', 'syncs'];
  const replies = await Promise.all([...kinds, 'alerts'].map((kind) => read(client, kind)));
  return JSON.parse(JSON.stringify(replies), (key, value) =>
    moving.test(key) || (key === 'status' && typeof value === 'object') ? undefined : value,
  );
}

/** Has the hub offer a cluster to a source, under the name `imported`. */
async function offerProfile(namespace) {
  await hub.api('POST', profilesPath(namespace), {
    apiVersion: 'multicluster.x-k8s.io/v1alpha1',
    kind: 'ClusterProfile',
    metadata: { name: 'imported' },
    spec: { clusterManager: { name: 'test' } },
  });
  const condition = { type: 'ControlPlaneHealthy', status: 'True', reason: 'Test', message: '' };
  await hub.api('PATCH', `${profilesPath(namespace)}/imported/status`, {
    status: { conditions: [{ ...condition, lastTransitionTime: '2026-01-01T00:00:00Z' }] },
  });
  const labels = {
    'x-k8s.io/cluster-inventory-consumer': 'me',
    'x-k8s.io/cluster-profile': 'imported',
  };
  await hub.api('POST', `/api/v1/namespaces/${namespace}/secrets`, {
    metadata: { name: 'imported', labels },
    stringData: { Config: (await fleet.simulate()).kubeconfig() },
  });
}

/** A source and a sync that have done their first work. */
async function addBridges(old, namespace) {
  const edge = await startKubernetes();
  await fleet.register(old, 'hub', hub);
  await fleet.register(old, 'edge', edge, { labels: { copies: 'yes' } });
  const [from, to] = [await mapsIn(hub, namespace), await mapsIn(edge, namespace)];
  await from.create('before');
  await offerProfile(namespace);
  const sync = ['--kind', 'ConfigMap', '--from', 'hub', '--to', 'copies'];
  await printed(old.cli(['sync', 'create', 'maps', '-n', namespace, ...sync]));
  const source = ['--cluster', 'hub', '--consumer', 'me'];
  await printed(old.cli(['source', 'create', 'profiles', '-n', namespace, ...source]));
  await expect.poll(to.values).toEqual({ before: '1' });
  await fleet.untilReason(old, 'imported', 'Healthy');
  return { from, to };
}

/** Applies a fleet file with a cluster, a subscription and a silence. */
async function applyFleet(old, folder) {
  const pagerDuty = await startPagerDuty(ROUTING_KEY);
  await writeFile(join(folder, 'kubeconfig'), (await fleet.simulate()).kubeconfig());
  await writeFile(join(folder, 'key'), ROUTING_KEY);
  await writeFile(
    join(folder, 'fleet.yaml'),
    `clusters:
  - name: filed
    default: true
    kubeconfig: { file: kubeconfig }
    labels: { env: prod }
    namespaces: [shop]
    probe: { interval: 1s, failureThreshold: 5 }
subscriptions:
  - { name: pager, kind: pagerduty, url: '${pagerDuty.url}/v2/enqueue', routingKey: { file: key } }
silences:
  - { selector: env=lab, from: 2098-01-01T00:00:00Z, until: 2098-01-02T00:00:00Z, comment: move }
`,
  );
  await printed(old.cli(['apply', '-f', 'fleet.yaml'], { cwd: folder }));
  return pagerDuty;
}

describe.each(releases)('what $version stored', ({ commit }) => {
  let command;
  beforeAll(async () => {
    ({ command } = await buildRelease(commit));
  }, 600_000);

  test.each(modes)('in %s opens whole', { timeout: 300_000 }, async (mode) => {
    const env = { ...(await startBackend(mode)).env, ...quickRounds };
    const [dataDir, cwd] = [await temporaryFolder('data'), await temporaryFolder('files')];
    const old = await startRollcall({ env, dataDir, command });
    const namespace = `n${commit.slice(0, 7)}-${modes.indexOf(mode)}`;

    const { from, to } = await addBridges(old, namespace);
    const pagerDuty = await applyFleet(old, cwd);
    const webhook = await subscribe(old, 'hook');
    const team = await fleet.newOrg(old, 'team');
    await fleet.enrol(team, 'theirs');
    const viewer = await fleet.newToken(old, 'viewer', 'viewer');
    const revoked = await fleet.newToken(old, 'revoked', 'admin');
    await old.api('DELETE', '/v1/tokens/revoked');
    await fleet.enrol(old, 'removed');
    await old.api('DELETE', '/v1/clusters/removed');
    const down = await fleet.enrol(old, 'down');
    down.setToken('the-second-token');
    await fleet.register(old, 'down', down);
    for (const { name } of (await read(old, 'clusters')).clusters) {
      await expect.poll(() => fleet.conditionOf(old, name, 'NodesReady')).toBeDefined();
    }
    await down.stop();
    await expect.poll(webhook.alerts).toEqual(['trigger down']);
    await expect.poll(() => pagerDuty.open.size).toBe(1);

    const contents = await contentsOf(old);
    const { heartbeats } = await read(old, 'clusters/down/heartbeats');
    const caData = await old.caData();
    await writeFile(join(cwd, 'head.json'), await printed(old.cli(['audit', 'head'])));
    await printed(old.cli(['audit', 'export', '-f', 'old.jsonl'], { cwd }));
    expect(await old.stop()).toBe(0);

    // A prober would add the conditions of the checks at once.
    const now = await startRollcall({ env: { ...old.env, ROLLCALL_ROLES: 'api,bridge' }, dataDir });
    expect(await contentsOf(now)).toMatchObject(contents);
    expect((await read(now, 'clusters?selector=copies=yes')).clusters).toMatchObject([
      { name: 'edge' },
    ]);
    await now.restart({ ROLLCALL_ROLES: undefined });
    await fleet.untilReason(now, 'hub', 'AllWebhooksAvailable', 'WebhooksAvailable');
    expect((await read(now, 'clusters/down/heartbeats?limit=1000')).heartbeats).toEqual(
      expect.arrayContaining(heartbeats),
    );
    expect(await now.caData()).toBe(caData);
    expect(await read(viewer, 'whoami')).toMatchObject({ role: 'viewer' });
    expect(await read(revoked, 'whoami')).toMatchObject({ status: 401 });
    expect(await read(team, 'clusters/theirs/status')).toMatchObject({ connected: true });
    for (const name of ['hub', 'filed', 'imported'])
      expect(await read(now, `clusters/${name}/status`)).toMatchObject({ connected: true });

    const applied = await printed(now.cli(['apply', '-f', 'fleet.yaml', '-o', 'json'], { cwd }));
    expect(JSON.parse(applied).changes.map(({ action }) => action)).toEqual(Array(3).fill('none'));

    // The released command line works against the current server.
    expect(await printed(old.cli(['cluster', 'list']))).toMatch(/^down +False/m);

    await down.start();
    await expect.poll(webhook.alerts).toEqual(['trigger down', 'resolve down']);
    const [, resolve] = webhook.taken;
    expect(new Webhook(webhook.secret).verify(resolve.body, resolve.headers)).toEqual(resolve.json);
    await expect.poll(() => pagerDuty.open.size).toBe(0);

    await from.create('after');
    await expect.poll(to.values).toEqual({ before: '1', after: '1' });
    await hub.api('DELETE', `${profilesPath(namespace)}/imported`);
    await expect.poll(() => read(now, 'clusters/imported')).toMatchObject({ status: 404 });

    await printed(now.cli(['audit', 'export', '-f', 'new.jsonl'], { cwd }));
    const [before, after] = await Promise.all(
      ['old.jsonl', 'new.jsonl'].map((file) => readFile(join(cwd, file), 'utf8')),
    );
    expect(after.slice(0, before.length)).toBe(before);
    for (const file of ['old.jsonl', 'new.jsonl'])
      await printed(now.cli(['audit', 'verify', file, '--head', 'head.json'], { cwd }));
    expect(await read(now, 'audit/head')).toMatchObject({
      publicKey: JSON.parse(await readFile(join(cwd, 'head.json'), 'utf8')).publicKey,
    });

    await now.restart({ ROLLCALL_ROLES: 'api', ROLLCALL_STALE_AFTER: '1h' });
    const projected = await contentsOf(now);
    await now.stop();
    await printed(runCli(['admin', 'rebuild'], { env: now.env }));
    await now.restart();
    expect(await contentsOf(now)).toEqual(projected);
    expect(errorLines(now)).toEqual([]);
  });
});
