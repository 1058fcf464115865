// At the default timings, with two API replicas behind nginx and a prober of its own.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import { test, vi } from 'vitest';
import { addAgentCluster, podIn, startAgent } from '../support/agent.ts';
import { defer } from '../support/cleanup.ts';
import {
  conditionOf,
  moreRounds,
  newOrg,
  reasonsOf,
  simulate,
  untilReason,
} from '../support/fleet.ts';
import { callRaw, openRaw } from '../support/gateway.ts';
import { startBackend } from '../support/modes.ts';
import { startNginx } from '../support/nginx.ts';
import { freePort } from '../support/processes.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

vi.setConfig({ testTimeout: 400_000, maxConcurrency: 2 });

async function startSystem(replicaEnvs = [{}, {}]) {
  const { env, database } = await startBackend('PostgreSQL');
  const [worker, ...apis] = await Promise.all([
    startRollcall({ env, roles: 'prober,notifier' }),
    ...replicaEnvs.map((own) => startRollcall({ env: { ...env, ...own }, roles: 'api' })),
  ]);
  const nginx = await startNginx(apis.map(({ url }) => new URL(url).host));
  /** A cluster that is Ready through some agents, each of which dials one of these URLs. */
  async function join(name: string, urls = [nginx.url], org = apis[0]) {
    const cluster = await simulate();
    const token = await addAgentCluster(org, name);
    const options = { env: { ...(await podIn(cluster)), ROLLCALL_CA_FILE: nginx.caFile } };
    const agents = [];
    for (const url of urls) agents.push(await startAgent(url, token, options));
    await untilReason(org, name, 'Healthy');
    return { cluster, agents };
  }
  return { apis, worker, database, nginx, join, hook: await subscribe(apis[0], 'pager') };
}

const QUIET = ['AgentNotJoined', 'Healthy'];

test.concurrent(
  'a lost agent is alerted in time, and one that restarts or has a twin is not',
  async ({ expect }) => {
    const { apis, hook, join, nginx } = await startSystem();
    const [rollcall] = apis;
    const urls = apis.map(({ url }) => url);
    const other = await newOrg(rollcall, 'other');
    const [killed, silent, restarted, twinKilled, twinSilent] = await Promise.all([
      ...['killed', 'silent', 'restarted'].map((name) => join(name)),
      ...['twin-killed', 'twin-silent'].map((name) => join(name, urls)),
      join('killed', [nginx.url], other),
    ]);
    // Rounds keep to the newest agent.
    await (await join('twin-later', urls)).agents[1].kill();

    const struck = Date.now();
    await Promise.all([
      killed.agents[0].kill(),
      twinKilled.agents[0].kill(),
      restarted.agents[0].stop(),
    ]);
    for (const agent of [silent.agents[0], twinSilent.agents[1]]) agent.signal('SIGSTOP');
    for (const api of apis) {
      for (const name of ['twin-killed', 'twin-silent', 'twin-later'])
        expect((await callRaw(api, `/k8s/default/${name}/version`)).status, name).toBe(200);
    }
    await sleep(struck + 10_000 - Date.now());
    await restarted.agents[0].start();

    await expect.poll(hook.alerts).toEqual(['trigger killed', 'trigger silent']);
    const [first, second] = hook.taken.map(({ at }) => (at - struck) / 1000);
    expect(first).toBeLessThan(30);
    expect(second).toBeLessThan(45);
    for (const name of ['killed', 'silent']) {
      expect(await reasonsOf(rollcall, name)).toEqual([...QUIET, 'AgentDisconnected']);
      const { body } = await rollcall.api('GET', `/v1/clusters/${name}`);
      expect([body.conditions[0].status, body.agent.connected]).toEqual(['Unknown', false]);
      expect(Date.parse(body.agent.since)).toBeGreaterThanOrEqual(struck);
    }

    silent.agents[0].signal('SIGCONT');
    await killed.agents[0].start();
    await expect
      .poll(() => hook.alerts().slice(2).sort())
      .toEqual(['resolve killed', 'resolve silent']);
    for (const name of ['restarted', 'twin-killed', 'twin-silent', 'twin-later'])
      expect(await reasonsOf(rollcall, name), name).toEqual(QUIET);
    expect(await reasonsOf(other, 'killed')).toEqual(QUIET);
  },
);

test.concurrent(
  "Rollcall's own restarts page for no cluster, and hide no agent that died meanwhile",
  async ({ expect }) => {
    const { apis, worker, hook, join } = await startSystem();
    const [rollcall] = apis;
    const [, , doomed] = await Promise.all(['a', 'b', 'doomed'].map((name) => join(name)));
    const untilBack = () => Promise.all(['a', 'b'].map((name) => moreRounds(rollcall, name, 2)));

    for (const api of apis) await api.restart();
    await untilBack();
    await Promise.all([worker, ...apis].map((one) => one.kill()));
    await Promise.all([worker, ...apis].map((one) => one.restart()));
    await untilBack();
    for (const api of apis) api.signal('SIGSTOP');
    await sleep(25_000);
    for (const api of apis) api.signal('SIGCONT');
    await untilBack();
    expect(hook.alerts()).toEqual([]);

    // With every API replica away for long, Rollcall says once that it is blind.
    await Promise.all(apis.map((api) => api.kill()));
    await doomed.agents[0].kill();
    await expect.poll(hook.alerts).toEqual(['trigger undefined']);
    expect(hook.taken[0].json.alertcondition).toBe('Probing');
    await sleep(6000);
    await Promise.all(apis.map((api) => api.restart()));
    expect(await conditionOf(rollcall, 'doomed')).toMatchObject({
      reason: 'AgentDisconnected',
      blind: true,
    });
    await expect
      .poll(() => hook.alerts().slice(1).sort(), { timeout: 120_000 })
      .toEqual(['resolve undefined', 'trigger doomed']);
    expect(await conditionOf(rollcall, 'a')).toMatchObject({ status: 'True' });
  },
);

test.concurrent(
  'the hop between replicas is encrypted, takes only the key, and carries a stalled reader',
  async ({ expect }) => {
    const [port, tlsPort] = [await freePort(), await freePort()];
    let seen = '';
    const tap = createServer((from) => {
      const to = connect(port, '127.0.0.1');
      for (const [reader, writer] of [
        [from, to],
        [to, from],
      ]) {
        reader.on('data', (chunk) => seen.length < 1e6 && (seen += chunk.toString('latin1')));
        reader.on('error', () => writer.destroy()).pipe(writer);
      }
    });
    await once(tap.listen(0, '127.0.0.1'), 'listening');
    defer(() => tap.close());
    const { apis, join, database } = await startSystem([
      { ROLLCALL_PORT: `${port}`, ROLLCALL_PEER_URL: `http://127.0.0.1:${tap.address().port}` },
      { ROLLCALL_TLS_PORT: `${tlsPort}`, ROLLCALL_PEER_URL: `https://127.0.0.1:${tlsPort}/` },
    ]);
    const { cluster } = await join('edge', [apis[0].url]);
    await join('over-tls', [apis[1].url]);
    expect((await callRaw(apis[1], '/k8s/default/edge/version')).body).toContain('gitVersion');
    const [path] = seen.match(/\/peer\/\S+/);
    expect(seen).not.toMatch(/readyz|gitVersion|websocket/i);

    const { status, socket } = await openRaw(apis[0], path, {
      headers: { connection: 'Upgrade', upgrade: 'TLS/1.2' },
    });
    const guess = connectTls({
      socket,
      ciphers: 'ECDHE-PSK-CHACHA20-POLY1305',
      maxVersion: 'TLSv1.2',
      pskCallback: () => ({ psk: Buffer.alloc(32), identity: 'rollcall' }),
      checkServerIdentity: () => undefined,
    });
    expect(status).toBe(101);
    await expect(once(guess, 'secureConnect')).rejects.toThrow();

    let written = 0;
    const megabyte = Buffer.alloc(1e6);
    cluster.setFault(({ url }, response) => {
      if (url !== '/endless') return false;
      const more = () => response.write(megabyte, (error) => error || ((written += 1), more()));
      more();
    });
    await openRaw(apis[1], '/k8s/default/edge/endless');
    await moreRounds(apis[0], 'edge', 3);
    expect(written).toBeLessThan(40);
    expect(await reasonsOf(apis[0], 'edge')).toEqual(QUIET);

    await apis[1].api('POST', '/v1/clusters/edge/agent-token', { revoke: true });
    await expect.poll(() => cluster.openConnections).toBe(0);
    await expect
      .poll(async () => (await database.query('select from agent_tunnels')).length)
      .toBe(1);
  },
);
