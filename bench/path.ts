// 300 healthy clusters behind one hop: how soon all are probed, and whether any is blamed.
import { withCleanup } from '../test/support/cleanup.ts';
import { startFleetBehindHop } from '../test/support/fleet-behind-hop.ts';
import { atMost } from './support/figures.ts';
import { until } from './support/outages.ts';

const SIZE = 300;

export async function* measure() {
  const { hop, startProber, countHealthy, countWith, followEvents } =
    await startFleetBehindHop(SIZE);

  async function secondsUntilAll(count: () => Promise<number>) {
    const started = Date.now();
    await until('every cluster', async () => (await count()) === SIZE);
    return (Date.now() - started) / 1000;
  }

  /** The longer of a cold start and the recovery from losing every connection. */
  const reconnect = (shape, probers: number) =>
    withCleanup(async () => {
      hop.set(shape);
      await Promise.all(Array.from({ length: probers }, () => startProber()));
      const cold = await secondsUntilAll(countHealthy());
      hop.dropConnections();
      return Math.max(cold, await secondsUntilAll(countHealthy()));
    });

  const events = await followEvents();
  for (const [work, shape, probers] of [
    ['20 connections a second, the rest queued', { perSecond: 20 }, 1],
    ['The same with two probers', { perSecond: 20 }, 2],
    ['20 connections a second, the rest reset', { perSecond: 20, excess: 'reset' }, 1],
    ['The same with two probers', { perSecond: 20, excess: 'reset' }, 2],
    ['A round trip of 1.5 s', { roundTripMs: 1500 }, 1],
  ] as const) {
    yield atMost(work, await reconnect(shape, probers), 45, ' s');
  }
  yield atMost('False events in all of these', (await events()).length, 0, '');

  hop.set({});
  await startProber();
  await secondsUntilAll(countHealthy());
  hop.set({ perSecond: 0 });
  hop.dropConnections();
  const seconds = await secondsUntilAll(() => countWith('Timeout'));
  yield atMost('The hop lets nothing through: all are False', seconds, 30, ' s');
}
