// Faults of one prober, which the other covers. No healthy cluster may change at all.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { fires, inEveryOrg, promised, readinessOf, untilAllProbed } from './observe.ts';
import { STALE_AFTER_MS } from './system.ts';

const untilEven = (system, count: number) =>
  promised(system, `${count} probers have even shares`, 30_000, async () => {
    const { probers } = (await system.roles.api[0].api('GET', '/v1/probers')).body;
    const shares = probers.map(({ clusters }) => clusters);
    return shares.length === count && Math.min(...shares) >= 0.85 * Math.max(...shares);
  });

/** Runs a fault once all is well, and promises that it changes no healthy cluster's Ready. */
const unnoticed = (what: string, fault) => async (system) => {
  const transitions = async () =>
    (await Promise.all(system.orgs.map(readinessOf))).flat().map((one) => one.lastTransitionTime);
  await untilAllProbed(system, `before ${what}`);
  await untilEven(system, 2);
  const before = await transitions();
  await fault(system);
  await untilEven(system, 2);
  await promised(system, `No healthy cluster changed through ${what}`, 1000, async () =>
    isDeepStrictEqual(await transitions(), before),
  );
};

const lose = (what: string, strike, undo) =>
  unnoticed(what, async (system) => {
    const prober = system.dice.pick(system.roles.prober);
    await strike(prober);
    await Promise.all([
      untilAllProbed(system, `after ${what}`, 20_000),
      sleep(STALE_AFTER_MS + 1000),
    ]);
    await undo(prober);
  });

export const proberFaults = {
  'one prober killed': lose(
    'the death of a prober',
    (prober) => prober.kill(),
    (prober) => prober.restart(),
  ),

  'one prober frozen past its lease': lose(
    'the freezing of a prober',
    (prober) => prober.signal('SIGSTOP'),
    (prober) => prober.signal('SIGCONT'),
  ),

  'a prober that joins and leaves': unnoticed('a third prober', async (system) => {
    const third = await system.startProber();
    await untilEven(system, 3);
    await third.stop();
  }),

  'a bad route from one location': unnoticed('a bad route', async (system) => {
    const { name, dns } = system.dice.pick(system.locations);
    const alerted = async (org) => {
      const { alerts } = (await org.apis[0].api('GET', '/v1/alerts')).body;
      return alerts.some(({ location }) => location === name) === fires(org, 'Probing', name);
    };
    const anyFires = () => system.orgs.some((org) => fires(org, 'Probing', name));
    await dns.astray();
    system.hop.dropConnections();
    await promised(
      system,
      `The bad route from ${name} is alerted`,
      30_000,
      async () => anyFires() && inEveryOrg(system, alerted),
    );
    await untilAllProbed(system, 'over the other route');
    await dns.back();
    await promised(system, `The alert of ${name} ends`, 30_000, () => !anyFires());
  }),
};
