import { EventEmitter } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { OpenStreams } from './open-streams.ts';

test("an org's event wakes only its own streams, and their token is checked once", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const moves = new EventEmitter();
  const tail = { positions: new Map(), onMove: (listener) => moves.on('move', listener) };
  const recheck = vi.fn(async () => ({}));
  const streams = new OpenStreams({
    registry: { tail, settings: { maxGatewayStreams: 10 } },
    recheck,
    stopping: new AbortController().signal,
  });
  const checked = [];
  for (const org of ['shop', 'shop', 'bank']) {
    const req = { headers: { authorization: org } };
    streams.add(org, Object.assign(new EventEmitter(), { req }), async () => checked.push(org));
  }

  tail.positions.set('shop', 1);
  moves.emit('move');
  await vi.advanceTimersByTimeAsync(1000);
  expect(checked).toEqual(['shop', 'shop']);
  expect(recheck).toHaveBeenCalledOnce();

  await vi.advanceTimersByTimeAsync(1100);
  expect(checked).toEqual(['shop', 'shop', 'bank']);
});
