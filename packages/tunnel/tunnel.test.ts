import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { afterEach, expect, test, vi } from 'vitest';
import { encodeFrame, Frame, WINDOW_BYTES } from './frames.ts';
import { splice } from './splice.ts';
import { Tunnel } from './tunnel.ts';
import { acceptWebSocket, requestWebSocket } from './web-socket.ts';

const ends = [];
afterEach(() => {
  for (const end of ends.splice(0)) end.terminate();
  vi.useRealTimers();
});

async function sockets() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const url = new URL(`http://127.0.0.1:${port}`);
  const pair = await Promise.all([
    once(server, 'upgrade').then(([request]) => acceptWebSocket(request)),
    requestWebSocket(connect(port, '127.0.0.1'), url, {}, new AbortController().signal),
  ]);
  server.close();
  ends.push(...pair);
  return pair;
}

async function tunnels(serve, options = {}) {
  const [near, far] = await sockets();
  const accept = (stream, target) => {
    stream.report('Ready');
    serve(stream, target);
  };
  return [new Tunnel(near, options), new Tunnel(far, { accept }), far];
}

const echo = (stream) => stream.pipe(stream);

test('streams carry many windows of bytes both ways, each its own, and then are gone', async () => {
  const [opener, acceptor] = await tunnels(echo);
  const sent = [0, 1, 65_536, 65_537, 5 * WINDOW_BYTES].map((size) => randomBytes(size));
  const got = await Promise.all(
    sent.map(async (bytes) => buffer((await opener.open()).end(bytes))),
  );
  expect(got.map((bytes, index) => bytes.equals(sent[index]))).not.toContain(false);
  await expect.poll(() => opener.streamCount + acceptor.streamCount).toBe(0);
});

test('a reader that stalls holds one window, and delays no other stream', async () => {
  let produced = 0;
  const endless = new Readable({
    read: () => endless.push(Buffer.alloc(((produced += 1e4), 1e4))),
  });
  const [opener] = await tunnels((stream, target) =>
    target ? endless.pipe(stream) : echo(stream),
  );
  const stalled = await opener.open({ target: 'endless' });
  await expect.poll(() => stalled.readableLength).toBeGreaterThan(WINDOW_BYTES / 2);
  for (let round = 0; round < 200; round += 1)
    expect(await text((await opener.open()).end('ping'))).toBe('ping');
  expect(stalled.readableLength).toBeLessThanOrEqual(WINDOW_BYTES);
  expect(produced).toBeLessThan(2 * WINDOW_BYTES);
  stalled.resume();
  await expect.poll(() => produced).toBeGreaterThan(10 * WINDOW_BYTES);
});

test('thousands of streams that are aborted in mid-reply leave the tunnel open, and none behind', async () => {
  const [opener, acceptor] = await tunnels((stream) => stream.write(Buffer.alloc(100_000)));
  for (let count = 0; count < 2000; count += 1) {
    const stream = await opener.open();
    if (count % 2) await once(stream, 'data');
    stream.destroy();
  }
  await expect.poll(() => opener.streamCount + acceptor.streamCount).toBe(0);
  expect([opener.isOpen, acceptor.isOpen]).toEqual([true, true]);
});

test('what was sent before an orderly end is read whole, and a reset is never taken for one', async () => {
  const [opener, acceptor] = await tunnels((stream, target) =>
    stream.once('data', () =>
      target
        ? stream.write('half', () => stream.destroy())
        : stream.end('whole', () => stream.destroy()),
    ),
  );
  const [orderly, cut] = [await opener.open(), await opener.open({ target: 'cut' })];
  for (const stream of [orderly, cut]) stream.write('go');
  await expect.poll(() => opener.streamCount + acceptor.streamCount).toBe(0);
  expect(await text(orderly)).toBe('whole');
  await expect(text(cut)).rejects.toMatchObject({ code: 'ECONNRESET' });
});

test('the last bytes before a close pass through spliced streams to a slow reader', async () => {
  const sent = randomBytes(WINDOW_BYTES + 30_000);
  const [far] = await tunnels((stream) => stream.end(sent, () => stream.destroy()));
  const [near] = await tunnels(async (stream) => splice(stream, await far.open()));
  const reader = await near.open();
  await expect.poll(() => reader.readableLength).toBeGreaterThan(WINDOW_BYTES / 2);
  await expect.poll(() => far.streamCount).toBe(0);
  expect((await buffer(reader)).equals(sent)).toBe(true);
  await expect.poll(() => near.streamCount).toBe(0);
});

const data = (size) => encodeFrame(Frame.Data, 1, [Buffer.alloc(size)]);
test.each([
  ['text', ['hello']],
  ['a short frame', [Buffer.alloc(3)]],
  ['an unknown type', [encodeFrame(99, 0)]],
  ['a stream of its own', [encodeFrame(Frame.Open, 2)]],
  ['a malformed credit', [encodeFrame(Frame.Credit, 1, [Buffer.alloc(1)])]],
  ['a frame that is too large', [data(65_537)]],
  ['more than its window', Array(12).fill(data(65_536))],
  ['more tiny frames than its window holds', Array(70_000).fill(data(1))],
  ['data after its end', [encodeFrame(Frame.End, 1), data(1)]],
])('an end that sends %s loses the tunnel', async (_, frames) => {
  const [opener, , far] = await tunnels(() => {});
  const stream = await opener.open();
  for (const one of frames) far.send(one);
  expect(await opener.closed).toMatch(/protocol|payload size/);
  expect(stream.errored).toMatchObject({ code: 'ECONNRESET' });
});

test('an end that floods is read no faster than the limit', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const [near, far] = await sockets();
  new Tunnel(near, { messagesPerSecond: 10 });
  for (let count = 0; count < 30; count += 1) far.send(encodeFrame(Frame.Heartbeat, 0));
  await expect.poll(() => near.isPaused, { interval: 1 }).toBe(true);
  vi.advanceTimersByTime(2500);
  expect(near.isPaused).toBe(false);
});

test('an idle end sends heartbeats as messages, and gives up on a silent one after 20 s', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const [near, far] = await sockets();
  const tunnel = new Tunnel(near, {});
  const heard = once(far, 'message');
  far.resume();
  vi.advanceTimersByTime(7500);
  expect((await heard)[0]).toEqual(encodeFrame(Frame.Heartbeat, 0));
  vi.advanceTimersByTime(12_500);
  expect(tunnel.isOpen).toBe(true);
  vi.advanceTimersByTime(2500);
  expect(await tunnel.closed).toBe('Nothing arrived for 20 s');
});
