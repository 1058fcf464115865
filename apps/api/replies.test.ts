import { once } from 'node:events';
import { createServer, get, type IncomingMessage, type ServerResponse } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { closeWithConnection } from './pipelining.ts';
import { Replies } from './replies.ts';

const MIB = 2 ** 20;

/** Both ends of one request over loopback. Nothing is read until `read` is called. */
async function exchange() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const request = get({ host: '127.0.0.1', port, agent: false }).on('error', () => {});
  const reply = new Promise<IncomingMessage>((resolve) => request.on('response', resolve));
  const [, response] = (await once(server, 'request')) as [unknown, ServerResponse];
  return { response, read: async () => text(await reply) };
}

test("over its org's budget, the longest stalled reader is dropped, and no other org's", async () => {
  const replies = new Replies({ streams: 10, unsentBytes: 40 * MIB });
  const body = 'é'.repeat(8 * MIB);
  const ends = await Promise.all([exchange(), exchange(), exchange(), exchange()]);
  const [other, first, second, third] = ends;
  const sent = Promise.allSettled([
    replies.send('b', other.response, body),
    ...[first, second, third].map(({ response }) => replies.send('a', response, body)),
  ]);

  expect(ends.map(({ response }) => response.destroyed)).toEqual([false, true, false, false]);
  for (const { read } of [other, second, third]) expect((await read()) === body).toBe(true);
  expect((await sent).filter(({ status }) => status === 'rejected')).toHaveLength(1);
});

test('a keep-alive never lands inside an event', async () => {
  const { response, read } = await exchange();
  const stream = new Replies().open('a', response);
  const sending = stream.send('x'.repeat(MIB));
  stream.offer('!');
  const received = read();
  await sending;
  stream.offer('.');
  response.end();
  expect((await received).replaceAll(/x+/g, 'x')).toBe('x.');
});

test('an org at its limit of streams is refused until one closes', async () => {
  const replies = new Replies({ streams: 1, unsentBytes: MIB });
  const [first, second, other] = await Promise.all([exchange(), exchange(), exchange()]);
  replies.open('a', first.response);
  expect(() => replies.open('a', second.response)).toThrow('An org may have 1 watches');
  expect(() => replies.open('b', other.response)).not.toThrow();
  await once(first.response.destroy(), 'close');
  expect(() => replies.open('a', second.response)).not.toThrow();
});

test('pipelined streams give back their places when the connection ends', async () => {
  const replies = new Replies({ streams: 3, unsentBytes: 40 * MIB });
  const sends: Promise<unknown>[] = [];
  const server = createServer((_request, response) => {
    closeWithConnection(response);
    const sending = replies.open('a', response).send('x'.repeat(8 * MIB));
    sends.push(sending.catch(() => undefined));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const socket = connect((server.address() as AddressInfo).port, '127.0.0.1');
  socket.write('GET / HTTP/1.1\r\nHost: rollcall\r\n\r\n'.repeat(3));
  await expect.poll(() => sends).toHaveLength(3);

  socket.destroy();
  await Promise.all(sends);
  for (const { response } of await Promise.all([exchange(), exchange(), exchange()]))
    expect(() => replies.open('a', response)).not.toThrow();
});
