import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { DialLimiter } from './dial-limiter.ts';
import { Reconnections } from './reconnections.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

const pass = (ms) => vi.advanceTimersByTimeAsync(ms);

/** Asks for `count` dials. `path` gives each one's duration and result, or nothing if it hangs. */
function dial(limiter, count, { purpose = 'round', destination = undefined, path = () => {} }) {
  const seen = { started: 0, ended: 0, longestMs: 0 };
  for (let index = 0; index < count; index++) {
    void limiter.admit(purpose, destination ?? `${purpose}-${index}`).then((end) => {
      seen.started += 1;
      const [ms, result] = path() ?? [];
      if (!result) return;
      seen.longestMs = Math.max(seen.longestMs, ms);
      setTimeout(() => {
        seen.ended += 1;
        end(result, 5000);
      }, ms);
    });
  }
  return seen;
}

function queueOf(perSecond) {
  let free = 0;
  return () => {
    free = Math.max(free, performance.now()) + 1000 / perSecond;
    const ms = free - performance.now();
    return [ms, ms > 1000 ? 'late' : 'connected'];
  };
}

test('a turn of the event loop admits two at most, confirmations first', async () => {
  const limiter = new DialLimiter();
  const path = () => [0, 'connected'];
  const rounds = dial(limiter, 1000, { path });
  await pass(100);
  const before = rounds.started;
  const task = dial(limiter, 1, { purpose: 'task', path });
  const confirmation = dial(limiter, 1, { purpose: 'confirmation', path });
  await pass(1);
  expect([confirmation.started, rounds.started - before, task.started]).toEqual([1, 1, 0]);
});

test('a queueing hop is kept busy, and its queue stays shorter than the default timeout', async () => {
  const dials = dial(new DialLimiter(), 2000, { path: queueOf(20) });
  await pass(101_000);
  expect(dials.ended).toBe(2000);
  expect(dials.longestMs).toBeLessThan(4000);
});

test('a link that is slow but wide gets a wide window', async () => {
  const dials = dial(new DialLimiter(), 3000, { path: () => [3000, 'late'] });
  await pass(80_000);
  expect(dials.ended).toBe(3000);
});

test('a hop that rejects at once is not hammered', async () => {
  const dials = dial(new DialLimiter(), 1000, { path: () => [1, 'lost'] });
  await pass(2000);
  expect(dials.started).toBeLessThan(200);
});

test('silent clusters hold the others up for 4 s at most', async () => {
  const limiter = new DialLimiter();
  const silent = dial(limiter, 1000, {});
  await pass(3900);
  expect(silent.started).toBe(16);
  await pass(2200);
  expect(silent.started).toBe(1000);
  await pass(100);
  const later = dial(limiter, 1, {});
  await pass(10);
  expect(later.started).toBe(1);
});

test('nor do they hold up distant healthy ones that are mixed with them', async () => {
  let count = 0;
  const path = () => (count++ % 2 ? [300, 'connected'] : undefined);
  const dials = dial(new DialLimiter(), 1000, { path });
  await pass(7000);
  expect(dials.ended).toBe(500);
});

test('one slow proxy leaves room for other destinations', async () => {
  const limiter = new DialLimiter();
  const proxied = dial(limiter, 300, { destination: 'proxy', path: queueOf(5) });
  const direct = dial(limiter, 300, { path: () => [20, 'connected'] });
  await pass(1500);
  expect(direct.ended).toBe(300);
  expect(proxied.ended).toBeLessThan(10);
});

test('clusters that are down get a trickle, and no place in the window', async () => {
  const limiter = new DialLimiter();
  const down = dial(limiter, 200, { purpose: 'retry' });
  await pass(10_000);
  expect(down.started).toBeGreaterThanOrEqual(100);
  expect(down.started).toBeLessThanOrEqual(103);
  const others = dial(limiter, 16, {});
  await pass(100);
  expect(others.started).toBe(16);
});

test('retries that time out slow down, so a full queue can empty', async () => {
  const down = dial(new DialLimiter(), 60, { purpose: 'retry', path: () => [1000, 'timedOut'] });
  await pass(15_000);
  expect(down.started).toBeLessThan(45);
});

test('their recovery spreads fast', async () => {
  const down = dial(new DialLimiter(), 1000, { purpose: 'retry', path: () => [20, 'connected'] });
  await pass(3000);
  expect(down.ended).toBe(1000);
});

test('late arrivals speak for a cluster briefly, and only if they began to wait with it', async () => {
  const reconnections = new Reconnections();
  const [down, together, later] = [{}, {}, {}];
  reconnections.begin(down);
  reconnections.begin(together);
  await pass(11_000);
  reconnections.begin(later);
  for (const cluster of [together, later]) reconnections.end(cluster, { late: true });
  expect(reconnections.seenBy(down)).toEqual({ waiting: 1, lateArrivals: 1 });
  await pass(5101);
  expect(reconnections.seenBy(down).lateArrivals).toBe(0);
});

test('a long jam speaks for its last cluster for longer, as another prober may still be in it', async () => {
  const reconnections = new Reconnections();
  const [last, ...others] = Array.from({ length: 300 }, () => ({}));
  for (const cluster of [last, ...others]) reconnections.begin(cluster);
  for (const cluster of others) reconnections.end(cluster, { late: true });
  await pass(29_000);
  expect(reconnections.seenBy(last)).toEqual({ waiting: 1, lateArrivals: 299 });
  await pass(1001);
  expect(reconnections.seenBy(last).lateArrivals).toBe(0);
});
