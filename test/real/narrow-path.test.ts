// 300 clusters behind one hop, at the default settings.
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { startFleetBehindHop } from '../support/fleet-behind-hop.ts';
import { startReceiver } from '../support/receivers.ts';

const SIZE = 300;
const PATIENCE = { timeout: 100_000, interval: 500 };
let fleet;

beforeAll(async () => void (fleet = await startFleetBehindHop(SIZE)), 300_000);
afterEach(() => fleet.hop.set({}));

const untilHealthy = (count = SIZE) => expect.poll(fleet.countHealthy(), PATIENCE).toBe(count);

describe('healthy clusters cause no event', { timeout: 240_000 }, () => {
  test.each(['queue', 'reset'])(
    'at a start or a drop, when the hop takes 20 connections a second and %ss the rest',
    async (excess) => {
      const events = await fleet.followEvents();
      fleet.hop.set({ perSecond: 20, excess });
      await fleet.startProber();
      await untilHealthy();
      fleet.hop.dropConnections();
      await untilHealthy();
      expect(await events()).toEqual([]);
    },
  );

  test.each(['queue', 'reset'])(
    'when two probers of one partition start together, and it %ss',
    async (excess) => {
      const events = await fleet.followEvents();
      fleet.hop.set({ perSecond: 20, excess });
      await Promise.all([0, 1].map(() => fleet.startProber({ ROLLCALL_PARTITIONS: '0' })));
      const connectedTwice = () =>
        fleet.clusters.every(({ openConnections }) => openConnections > 1);
      await expect.poll(connectedTwice, PATIENCE).toBe(true);
      await untilHealthy();
      expect(await events()).toEqual([]);
    },
  );

  test('when two probers that share the fleet start together, and it resets', async () => {
    const events = await fleet.followEvents();
    fleet.hop.set({ perSecond: 20, excess: 'reset' });
    await Promise.all([fleet.startProber(), fleet.startProber()]);
    await untilHealthy();
    expect(await events()).toEqual([]);
  });

  test('at a start, with a round trip of 1.5 s', async () => {
    const events = await fleet.followEvents();
    fleet.hop.set({ roundTripMs: 1500 });
    await fleet.startProber();
    await untilHealthy();
    expect(await events()).toEqual([]);
  });
});

test('a lost uplink that returns narrow makes no cluster False', { timeout: 240_000 }, async () => {
  const canary = await startReceiver();
  await fleet.startProber({ ROLLCALL_CANARY_URLS: canary.url });
  await untilHealthy();
  const events = await fleet.followEvents();
  await canary.stop();
  fleet.hop.set({ perSecond: 0 });
  fleet.hop.dropConnections();
  await expect.poll(() => fleet.countWith('ProberOffline'), PATIENCE).toBe(SIZE);
  fleet.hop.set({ perSecond: 20, excess: 'reset' });
  fleet.hop.dropConnections();
  await canary.start();
  await untilHealthy();
  expect((await events()).filter((event) => !/ProberOffline|Healthy/.test(event))).toEqual([]);
});

describe('an outage is still found', { timeout: 240_000 }, () => {
  test('when the hop lets nothing through, and it ends when the hop is narrow again', async () => {
    await fleet.startProber();
    await untilHealthy();
    fleet.hop.set({ perSecond: 0 });
    fleet.hop.dropConnections();
    await expect.poll(() => fleet.countWith('Timeout'), PATIENCE).toBe(SIZE);
    fleet.hop.set({ perSecond: 20 });
    await untilHealthy();
  });

  test('when one cluster is down behind a narrow hop', async () => {
    const events = await fleet.followEvents();
    await fleet.clusters[0].stop();
    fleet.hop.set({ perSecond: 20, excess: 'reset' });
    await fleet.startProber();
    await untilHealthy(SIZE - 1);
    await expect.poll(events, PATIENCE).toEqual(['c-0 ConnectionReset']);
  });
});
