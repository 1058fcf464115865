// Neither end of a tunnel trusts the other. Each is faced here with one that is written by hand.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from 'vitest';
import { acceptWebSocket, Tunnel } from '#tunnel';
import { addAgentCluster, podIn, saved, startAgent } from '../support/agent.ts';
import { defer } from '../support/cleanup.ts';
import { conditionOf, simulate, untilReason } from '../support/fleet.ts';
import { callRaw, holdOpen, openRaw } from '../support/gateway.ts';
import { quickRounds } from '../support/modes.ts';
import { connectRaw, DATA, frame, OPEN, READY, RESET, V1 } from '../support/raw-tunnel.ts';
import { runCli, startRollcall } from '../support/rollcall.ts';

describe('Rollcall', () => {
  let rollcall;
  beforeAll(async () => {
    rollcall = await startRollcall({ env: quickRounds });
  });
  const join = async (name) =>
    connectRaw(rollcall.url, await addAgentCluster(rollcall, name), { identity: name });
  const gauge = async (name) =>
    Number(
      (await rollcall.api('GET', '/metrics')).body.match(`\nrollcall_agent_${name} (\\d+)`)[1],
    );

  test('picks its version from those on offer, and names it to an agent that has another', async () => {
    const token = await addAgentCluster(rollcall, 'versions');
    const offer = (options) => connectRaw(rollcall.url, token, options);
    expect((await offer({ protocols: ['rollcall-tunnel.v9', V1] })).socket.protocol).toBe(V1);
    expect(await offer({ protocols: ['rollcall-tunnel.v9'] })).toMatchObject({
      status: 400,
      detail: expect.stringContaining(V1),
    });
    for (const headers of [
      { 'rollcall-agent-version': '<b>' },
      { 'rollcall-identity': 'x'.repeat(254) },
    ])
      expect((await offer({ headers })).status).toBe(400);
  });

  test("limits a cluster's tunnels and handshakes, even when they come at once", async () => {
    const token = await addAgentCluster(rollcall, 'many');
    const tries = await Promise.all(
      Array.from({ length: 40 }, () => connectRaw(rollcall.url, token)),
    );
    const count = (status) => tries.filter((one) => one.status === status).length;
    expect(count(101)).toBe(8);
    expect(count(409) + count(429)).toBe(32);
    expect(count(429)).toBeGreaterThan(0);
  });

  test('lets no agent open a stream', async () => {
    const { socket, closed } = await join('opener');
    socket.send(frame(OPEN, 7, 'any target'));
    expect(await closed).toMatch(/protocol/);
  });

  test.each([
    [
      'blames-rollcall',
      JSON.stringify({ reason: 'LocalFault', message: `\u0000\u001b[31m${'x'.repeat(9000)}` }),
    ],
    ['never-alerts', JSON.stringify({ reason: 'AgentNotJoined', absence: 'dropped', message: '' })],
    ['no-json', '{'],
  ])('takes the cause of an agent that %s for a failure of its cluster', async (name, cause) => {
    const { socket, onOpen } = await join(name);
    onOpen((id) => socket.send(frame(RESET, id, cause)));
    const { status, message } = await untilReason(rollcall, name, 'UnexpectedResponse');
    expect([status, message]).toEqual(['False', expect.stringMatching(/^[ -~]{0,500}$/)]);
  });

  test('judges answers that are no HTTP, and keeps no certificate that it cannot read', async () => {
    const { socket, onOpen } = await join('garbage');
    let answer = () => 'SSH-2.0\r\n\r\n';
    onOpen((id) => socket.send(frame(READY, id)));
    socket.on(
      'message',
      (got) =>
        got[0] === DATA && socket.send(frame(DATA, got.readUInt32BE(1), answer(String(got)))),
    );
    await untilReason(rollcall, 'garbage', 'UnexpectedResponse');
    answer = (request) => {
      const body = request.includes('/readyz') ? 'ok' : '{"gitVersion":"v1.34.0"}';
      const status = /readyz|version/.test(request) ? 200 : 403;
      const certificate =
        '{"owner":"server","kind":"leaf","subject":"%","expires":"0000-01-01T00:00:00Z"}';
      return `HTTP/1.1 ${status} OK\r\nrollcall-certificate: ${certificate}\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
    };
    await untilReason(rollcall, 'garbage', 'Healthy');
    expect((await rollcall.api('POST', '/v1/clusters/garbage/refresh')).status).toBe(200);
    expect((await conditionOf(rollcall, 'garbage', 'CredentialFresh')).status).toBe('True');
  });

  test('is left with no stream by aborted requests, and with no tunnel by agents that come and go', async () => {
    const cluster = await simulate();
    const token = await addAgentCluster(rollcall, 'aborted', { probe: { interval: '1h' } });
    await expect.poll(() => gauge('tunnels')).toBe(0);
    const agent = await startAgent(rollcall.url, token, { env: await podIn(cluster) });
    cluster.setFault(holdOpen);
    for (let count = 0; count < 300; count += 1)
      (await openRaw(rollcall, '/k8s/default/aborted/api/v1/pods?watch=1')).response.destroy();
    await expect
      .poll(async () => [await gauge('streams'), cluster.openConnections])
      .toEqual([0, 0]);
    expect(agent.output()).not.toContain('disconnected');
    expect(await agent.stop()).toBe(0);
    await expect.poll(() => gauge('tunnels')).toBe(0);
  });

  test('takes no hop that lacks the key, and tells a request that lost its upgrade', async () => {
    const headers = { connection: 'Upgrade', upgrade: 'TLS/1.2' };
    expect((await callRaw(rollcall, `/peer/${crypto.randomUUID()}`, { headers })).status).toBe(404);
    expect((await callRaw(rollcall, '/agent')).body).toContain('pass on the headers Upgrade');
  });
});

describe('an agent', () => {
  /** Stands in for a Rollcall that asks whatever it likes. */
  async function impostor(start) {
    const server = createServer();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    defer(() => server.close());
    const joined = once(server, 'upgrade').then(
      ([request]) => new Tunnel(acceptWebSocket(request), {}),
    );
    const agent = await start(`http://127.0.0.1:${server.address().port}`);
    const tunnel = await joined;
    defer(() => tunnel.close('Done'));
    async function ask(line, headers = '', target = '') {
      const stream = await tunnel.open({ target });
      stream.write(`${line} HTTP/1.1\r\n${headers || 'host: x\r\n'}connection: close\r\n\r\n`);
      return text(stream).catch(() => 'reset');
    }
    return { agent, ask };
  }

  test('reaches only its own API server, below its base path, with its own credential', async () => {
    const [own, other] = [await simulate(), await simulate()];
    const hosts = new Set();
    own.setFault(({ url, headers }, response) => {
      hosts.add(headers.host);
      if (url.endsWith('kube-system')) return response.writeHead(403).end();
      response.writeHead(302, { location: other.server }).end(headers.authorization);
    });
    const kubeconfig = own.kubeconfig().replace(own.server, `${own.server}/k8s/clusters/mine`);
    const args = [
      '--kubeconfig',
      await saved('config', Buffer.from(`\ufeff${kubeconfig}`, 'utf16le')),
    ];
    const { ask } = await impostor((url) => startAgent(url, 'token', { args }));
    const elsewhere = new URL(other.server).host;
    own.requests.length = 0;

    for (const path of [
      `${other.server}/api`,
      `//${elsewhere}/api`,
      '/../theirs/api',
      '/%2e%2e/theirs',
      '*',
    ])
      expect(await ask(`GET ${path}`), path).toMatch(/^HTTP\/1.1 400/);
    expect(await ask(`CONNECT ${elsewhere}`)).toBe('reset');
    expect(await ask('GET /../x', 'host: x\r\nconnection: upgrade\r\nupgrade: websocket\r\n')).toBe(
      'reset',
    );
    const reply = await ask(
      'GET /api',
      `host: ${elsewhere}\r\nauthorization: Bearer theirs\r\n`,
      elsewhere,
    );
    expect(reply).toMatch(/^HTTP\/1.1 302.*Bearer x+\r/s);
    expect(own.requests).toMatchObject([
      { url: '/k8s/clusters/mine/api', authorization: `Bearer ${own.token}` },
    ]);
    expect([other.connections, ...hosts]).toEqual([0, new URL(own.server).host]);
  });

  test('loads none of the server', async () => {
    const record = await saved('loaded', '');
    const hook = `import{appendFileSync as a}from'node:fs';export const load=(u,c,n)=>(a(${JSON.stringify(record)},u+'\\n'),n(u,c))`;
    const asUrl = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
    const NODE_OPTIONS = `--import=${asUrl(`import{register as r}from'node:module';r("${asUrl(hook)}")`)}`;
    const env = { ...(await podIn(await simulate())), NODE_OPTIONS };
    await impostor((url) => startAgent(url, 'token', { env }));
    const loaded = await readFile(record, 'utf8');
    expect(loaded).toContain('apps/agent/relay.js');
    expect(loaded).not.toMatch(
      /apps\/(api|server|prober)|packages\/(registry|runtime|contract)|zod|undici/,
    );
  });

  test.each([
    [{ ROLLCALL_URL: '' }, 'Set ROLLCALL_URL'],
    [{ ROLLCALL_URL: 'http://rollcall.test' }, 'loopback only'],
    [{ ROLLCALL_AGENT_TOKEN: ' ' }, 'Set ROLLCALL_AGENT_TOKEN'],
    [{ ROLLCALL_AGENT_TOKEN_FILE: 'missing' }, 'not both'],
    [{ ROLLCALL_CA_FILE: 'missing' }, 'Cannot read ROLLCALL_CA_FILE'],
    [{ KUBERNETES_SERVICE_HOST: '' }, 'pass --kubeconfig'],
  ])('does not start with %o', async (wrong, message) => {
    const env = { ROLLCALL_URL: 'http://127.0.0.1:9', ROLLCALL_AGENT_TOKEN: 'token', ...wrong };
    expect(await runCli(['agent'], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
  });
});
