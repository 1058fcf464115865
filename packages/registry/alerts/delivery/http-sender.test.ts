import { once } from 'node:events';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { readSettings } from '#runtime';
import { HttpSender } from './http-sender.ts';

const settings = readSettings({}, {});
const policy = { allowedCidrs: ['127.0.0.0/8'], ownServices: [] };

async function receiver(httpSender: HttpSender, listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  return (org: string) =>
    httpSender.post(org, policy, { url, headers: {}, body: '{}' }, new AbortController().signal);
}

test('an org at its limit of sockets opens no more until one closes, and others still do', async () => {
  const httpSender = new HttpSender(settings, 2);
  const held: ServerResponse[] = [];
  const toHanging = await receiver(httpSender, (_, response) => held.push(response));
  const toHealthy = await receiver(httpSender, (_, response) => response.end());
  const hanging = Promise.all([toHanging('a'), toHanging('a')]);
  await expect.poll(() => held).toHaveLength(2);

  expect((await toHealthy('a')).error).toMatch('2 sockets open');
  expect(await toHealthy('b')).toEqual({ error: null });
  for (const response of held) response.destroy();
  await hanging;
  await expect.poll(() => toHealthy('a')).toEqual({ error: null });
});

test('a reply that never ends is a success, and its socket is closed', async () => {
  let closed = false;
  const post = await receiver(new HttpSender(settings), (_, response) => {
    response.on('close', () => (closed = true)).write('and so on');
  });
  expect(await post('a')).toEqual({ error: null });
  await expect.poll(() => closed).toBe(true);
});
