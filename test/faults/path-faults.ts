// Faults on the way to clusters that are healthy throughout.
import { setTimeout as sleep } from 'node:timers/promises';
import { fires, noneIsTrue, patiently, promised, untilAllProbed } from './observe.ts';
import { PROBE_TIMEOUT_MS } from './system.ts';

/** Long enough for three rounds in a row to time out. */
const CONFIRMATION_MS = 3 * PROBE_TIMEOUT_MS + 1000;
const DRAINING =
  '[+]ping ok\n[+]etcd ok\n[-]shutdown failed: reason withheld\nreadyz check failed\n';

/** The hop stays in this state until every cluster has been reached through it. */
const reconnectThrough = (what: string, state: object) => async (system) => {
  const { hop } = system;
  hop.set(state);
  hop.dropConnections();
  await Promise.all([untilAllProbed(system, `through ${what}`), sleep(CONFIRMATION_MS)]);
  hop.set({});
};

export const pathFaults = {
  'a narrow hop that queues': reconnectThrough('a queue', { perSecond: 5, excess: 'queue' }),
  'a narrow hop that resets': reconnectThrough('resets', { perSecond: 5, excess: 'reset' }),
  'a slow link': reconnectThrough('a slow link', { roundTripMs: 0.3 * PROBE_TIMEOUT_MS }),

  async 'connections reset'(system) {
    for (let resets = 0; resets < 4; resets += 1) {
      system.hop.dropConnections();
      await sleep(system.dice.between(700, 1500));
    }
    await untilAllProbed(system, 'after resets');
  },

  /** As when the uplink is lost: the connections go too, and no new one can be made. */
  async 'DNS away'(system) {
    const { resolvers, hop, orgs } = system;
    await untilAllProbed(system, 'before DNS goes away');
    const start = Date.now();
    const how = system.dice.pick(['failing', 'silent']);
    await Promise.all(resolvers.map((dns) => dns.away(how)));
    hop.dropConnections();
    await promised(system, 'No unseen cluster is True without DNS', 20_000, () =>
      noneIsTrue(system),
    );
    await patiently(() => orgs.every((org) => fires(org, 'Probing')), 20_000);
    await Promise.all(resolvers.map((dns) => dns.back()));
    for (const { history } of orgs) history.blindness.push({ start, end: Date.now() });
    await untilAllProbed(system, 'once DNS is back');
  },

  /** The balancer sends new connections to the other replica, and leaves the open ones. */
  async 'a draining replica'(system) {
    await untilAllProbed(system, 'before a replica drains');
    const draining = system.orgs.map(({ balanced }) => balanced.reverse()[1]);
    for (const replica of draining)
      replica.setFault(
        ({ url }, response) => url === '/readyz' && response.writeHead(500).end(DRAINING),
      );
    await sleep(5000);
    for (const replica of draining) {
      await replica.stop();
      replica.setFault(undefined);
      await replica.start();
    }
  },
};
