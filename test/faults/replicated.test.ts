import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, test, vi } from 'vitest';
import { startKubernetes } from '../support/kubernetes.ts';
import { violations } from './checker.ts';
import { diceOf } from './dice.ts';
import { faults } from './faults.ts';
import { untilReady } from './observe.ts';
import { recordRecovery, recordStorage } from './recovery.ts';
import { startSync } from './sync.ts';
import { simulateNamed, startSystem } from './system.ts';
import { startTimeline } from './timeline.ts';
import { keepFailing, keepWatching, keepWriting, recordLog } from './workload.ts';

const [firstSeed, lastSeed = firstSeed] = (process.env.SEEDS ?? '0-2').split('-').map(Number);
const seeds = Array.from({ length: lastSeed - firstSeed + 1 }, (_, index) => firstSeed + index);
vi.setConfig({ maxConcurrency: Number(process.env.SEEDS_AT_ONCE ?? 1) });

const chosen = Object.keys(faults).filter((name) =>
  new RegExp(process.env.FAULTS ?? '$^').test(name),
);
if (process.env.FAULTS && chosen.length === 0)
  throw new Error('FAULTS matches the name of no fault.');

/** Each three seeds from 0 on share one shuffled deck, so together they inject every fault. */
const dealtTo = (seed: number) =>
  diceOf(`deck ${Math.floor(seed / 3)}`)
    .shuffle(Object.keys(faults))
    .filter((_, index) => index % 3 === seed % 3);

let kubernetes;
beforeAll(async () => {
  kubernetes = await startKubernetes();
});

async function useOrg(org, seed: number, stop: AbortSignal) {
  const { name, history, apis } = org;
  const cluster = await simulateNamed();
  const named = { ...cluster, server: `https://writer-${name}.clusters.test:${cluster.port}` };
  for (const api of apis) keepWatching(history, api);
  // Two writers make one org's log contended.
  const writers = name === 'default' ? ['left', 'right'] : [name];
  await Promise.all([
    ...writers.map((writer) => keepWriting(org, named, diceOf(`${seed} ${writer}`), writer, stop)),
    keepFailing(org, diceOf(`${seed} flaky ${name}`), stop),
  ]);
}

for (const seed of seeds) {
  const names = chosen.length > 0 ? chosen : dealtTo(seed);
  const title = `seed ${seed} loses nothing and tells no lie through ${names.join(', ')}`;

  test.concurrent(title, { timeout: 600_000 }, async ({ expect }) => {
    const timeline = startTimeline();
    const system = await startSystem(seed, { floatingRedis: names.includes('Redis demoted') });
    const { orgs } = system;
    const sync = await startSync(system, kubernetes, seed);

    const stop = new AbortController();
    const actors = [
      ...orgs.map((org) => useOrg(org, seed, stop.signal)),
      sync.keepChanging(diceOf(`${seed} sync`), stop.signal),
    ];
    try {
      for (const name of names) {
        await sleep(system.dice.between(500, 2500));
        timeline.note(name);
        await faults[name](system);
        await untilReady(system);
      }
    } finally {
      stop.abort();
    }
    await Promise.all(actors);
    timeline.note('recovery');
    await recordRecovery(system, sync);
    await recordStorage(system);
    for (const { history, apis } of orgs) await recordLog(history, apis[0]);
    timeline.note('end');

    const found = orgs.flatMap(({ name, history }) =>
      violations(history).map((one) => `${name}: ${one}`),
    );
    expect(timeline.summarise(found), timeline.toString()).toEqual([]);
    for (const { history } of orgs) {
      expect(
        history.writes.filter(({ outcome }) => outcome === 'acknowledged').length,
      ).toBeGreaterThan(20);
      expect(history.outages.filter(({ lasting }) => lasting)).not.toEqual([]);
    }
  });
}
