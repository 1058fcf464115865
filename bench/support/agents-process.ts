// Many agents, each with a real tunnel over TLS. They answer for their clusters themselves, since real
// agents and API servers have CPUs of their own.
import { setTimeout as sleep } from 'node:timers/promises';
import { Tunnel } from '#tunnel';
import { retryDelayMs } from '../../apps/agent/agent.ts';
import { connectToRollcall } from '../../apps/agent/connect.ts';

const rounds = [];

function answer(request: string, index: number, identity: string) {
  const path = request.split(' ', 2)[1];
  if (path === '/readyz') return ((rounds[index] += 1), 'ok');
  if (path === '/version') return '{"gitVersion":"v1.34.3"}';
  return JSON.stringify({ metadata: { name: 'any', uid: identity }, items: [] });
}

async function keepConnected(settings, index: number, identity: string) {
  function accept(stream) {
    stream.report('Dialling');
    stream.report('Ready');
    stream.on('end', () => stream.end());
    stream.on('data', (request) => {
      const body = answer(String(request), index, identity);
      stream.write(`HTTP/1.1 200 OK\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
    });
  }
  for (let failures = 0; ; failures += 1) {
    const socket = await connectToRollcall(settings, { version: 'bench', identity }).catch(
      () => {},
    );
    if (socket) await new Tunnel(socket, { accept }).closed.then(() => (failures = 0));
    await sleep(retryDelayMs(failures));
  }
}

process.on('message', async ({ url, ca, tokens }) => {
  if (!tokens)
    return process.send(rounds.map((count, index) => ((rounds[index] = 0), { rounds: count })));
  const route = { ca };
  rounds.push(...tokens.map(() => 0));
  for (const [index, token] of tokens.entries()) {
    void keepConnected({ url: new URL(`${url}/agent`), token, route }, index, crypto.randomUUID());
    await sleep(10);
  }
});
process.on('disconnect', () => process.exit());
