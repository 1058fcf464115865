import { randomBytes } from 'node:crypto';
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { defer } from '../support/cleanup.ts';
import { moreRounds, simulate } from '../support/fleet.ts';
import { quickChecks, quickRounds, serverModes, startBackend } from '../support/modes.ts';
import { startRollcall } from '../support/rollcall.ts';
import { register, waitForReady } from './steps.ts';

const token = `planted${randomBytes(16).toString('hex')}`;

/** Ways in which a server hands the Authorization header back. */
const echoes = {
  text: (response, header) => response.writeHead(500).end(`[-]etcd failed: ${header}`),
  status: (response, header) =>
    response
      .writeHead(401, { 'content-type': 'application/json' })
      .end(JSON.stringify({ kind: 'Status', code: 401, reason: header, message: header })),
  unparsable: (response, header) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end(header.split(' ')[1]),
  redirect: (response, header) => response.writeHead(302, { location: `/${header}` }).end(),
};

/** The start of the secret too, since parsers quote only a few characters of what they refuse. */
function spellings(secret) {
  const bytes = Buffer.from(secret);
  const inBase64 = [0, 1, 2].map((shift) => bytes.subarray(shift, shift + 18).toString('base64'));
  return [secret.slice(0, 10), secret.slice(-16), bytes.toString('hex'), ...inBase64];
}

/** Every command that Redis runs, so that a job which is soon removed is seen too. */
async function recordCommands(url) {
  const commands = [];
  const client = new Redis(url);
  const monitor = await client.monitor();
  monitor.on('monitor', (_, args) => commands.push(args.join(' ')));
  defer(() => [client, monitor].forEach((connection) => connection.disconnect()));
  return commands;
}

test.each(serverModes)('on %s, a token that clusters echo shows nowhere', async (mode) => {
  const { env, postgres, database, redis } = await startBackend(mode);
  const commands = redis && (await recordCommands(redis.url));
  const rollcall = await startRollcall({
    env: {
      ...env,
      ...quickRounds,
      ROLLCALL_INVENTORY_INTERVAL: '500ms',
      ...quickChecks,
      ROLLCALL_LOG_LEVEL: 'debug',
    },
  });
  const watch = await rollcall.watch('?after=0');
  const responses = [];
  const ask = async (...request) => {
    const response = await rollcall.api(...request);
    responses.push(response);
    expect(response.status).not.toBe(500);
    return response;
  };

  async function exercise(name, path, echo) {
    const cluster = await simulate({ token });
    const kubeconfig = cluster.kubeconfig();
    responses.push(await register(rollcall, name, kubeconfig));

    let echoed = 0;
    cluster.setFault(({ url, headers }, response) => {
      if (!url.startsWith(path)) return false;
      if (headers.authorization.includes(token)) echoed += 1;
      echo(response, headers.authorization);
    });
    await expect.poll(() => echoed).toBeGreaterThan(0);
    if (path === '/') await waitForReady(rollcall, name, 'False', expect.any(String));
    await moreRounds(rollcall, name, 4);

    await ask('POST', '/v1/clusters', { name, kubeconfig });
    await ask('POST', '/v1/clusters', { name: `${name}-again`, kubeconfig, force: true });
    for (const part of ['', '/status', '/heartbeats'])
      await ask('GET', `/v1/clusters/${name}${part}`);
  }

  const paths = { all: '/', readyz: '/readyz', inventory: '/api/' };
  for (const [form, echo] of Object.entries(echoes)) {
    await Promise.all(
      Object.entries(paths).map(([where, path]) => exercise(`${form}-${where}`, path, echo)),
    );
  }
  await ask('POST', '/v1/clusters', `{"static": {"token": ${token}}}`, { raw: true });
  await ask('POST', '/v1/clusters', { name: 'torn', kubeconfig: `users: [{token: ${token}: "` });
  await ask('GET', '/v1/clusters');
  const { body: log } = await ask('GET', '/v1/events?limit=1000');
  await expect.poll(() => watch.events.length).toBeGreaterThanOrEqual(log.events.length);

  // Each place is paired with something that it must hold, so that an empty one cannot pass.
  const places = {
    responses: [JSON.stringify(responses), 'ClusterConditionChanged'],
    watch: [JSON.stringify(watch.events), 'text-readyz'],
    metrics: [(await ask('GET', '/metrics')).body, 'rollcall_probe_rounds_total'],
    logs: [rollcall.output(), 'listening'],
    dump: [await database.dump(), 'text-readyz'],
    'the PostgreSQL log': [postgres.output(), 'ready to accept connections'],
    ...(commands && { Redis: [commands.join('\n'), 'ZADD'] }),
  };
  const { ROLLCALL_ROOT_TOKEN, ROLLCALL_SEAL_KEYS } = rollcall.env;
  const forbidden = [token, ROLLCALL_ROOT_TOKEN, ROLLCALL_SEAL_KEYS].flatMap(spellings);
  for (const [place, [text, landmark]] of Object.entries(places)) {
    expect(text.includes(landmark), `${landmark} in ${place}`).toBe(true);
    const leaks = forbidden
      .map((spelling) => text.indexOf(spelling))
      .filter((at) => at >= 0)
      .map((at) => text.slice(Math.max(0, at - 150), at + 50));
    expect.soft(leaks, place).toEqual([]);
  }
});
