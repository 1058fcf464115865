import fc from 'fast-check';
import { expect, test } from 'vitest';
import { defaultSubscriptionRules } from '#contract';
import { Router } from './router.ts';
import { emptyRoutingState, firingFor, SELF } from './state.ts';

const HOUR_MS = 3_600_000;
const CLUSTERS = ['a', 'b', 'c'];
const KINDS = { hook: 'webhook', pager: 'pagerduty', group: 'pagerduty' };
const iso = (time) => new Date(time).toISOString();

const CONDITIONS = {
  up: { status: 'True', reason: 'Healthy' },
  down: { status: 'False', reason: 'Timeout' },
  stale: { status: 'Unknown', reason: 'HeartbeatStale' },
  throttled: { status: 'Unknown', reason: 'Throttled' },
  blind: { status: 'Unknown', reason: 'ProberOffline', blind: true },
};

const cluster = fc.constantFrom(...CLUSTERS);
const subscription = fc.constantFrom(...Object.keys(KINDS));
const rules = fc.record({
  for: fc.constantFrom('0s', '1m', '4m'),
  keepFiringFor: fc.constantFrom('auto', '0s', '2m'),
  disabled: fc.constantFrom(false, false, true),
});
const action = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.tuple(
      fc.constant('condition'),
      cluster,
      fc.constantFrom('up', 'down', ...Object.keys(CONDITIONS)),
    ),
  },
  fc.tuple(fc.constant('subscribe'), subscription, rules),
  fc.tuple(
    fc.constant('silence'),
    fc.option(cluster, { freq: 3 }),
    fc.integer({ min: 1, max: 900 }),
  ),
  fc.tuple(fc.constantFrom('replace', 'relabel'), cluster),
);
const history = fc.array(fc.tuple(fc.constantFrom(1, 20, 45, 100, 280, 700), action), {
  maxLength: 40,
  size: 'max',
});

/** Builds a log. Each event has a millisecond of its own, so that no two clusters are due together. */
class Log {
  events = [];
  time = 0;
  /** The uid and the last condition of each cluster, by name. */
  clusters = {};

  constructor(steps) {
    for (const name of CLUSTERS) this.replace(name);
    for (const uid of Object.keys(KINDS)) this.subscribe(uid, {});
    for (const [seconds, [verb, ...given]] of steps) {
      this.time += seconds * 1000;
      this[verb](...given);
    }
  }

  add(type, data, name) {
    const about = name && { cluster: name, uid: this.clusters[name].uid };
    this.events.push({ time: iso(this.time++), type, data, ...about });
  }

  condition(name, state) {
    if (this.clusters[name].state === state) return;
    this.clusters[name].state = state;
    const data = { type: 'Ready', message: '', lastTransitionTime: iso(this.time) };
    this.add('ClusterConditionChanged', { ...data, ...CONDITIONS[state] }, name);
  }

  subscribe(uid, given) {
    const own = { uid, kind: KINDS[uid], groupBy: uid === 'group' ? 'env' : null };
    this.add('SubscriptionUpdated', { ...defaultSubscriptionRules, ...own, ...given });
  }

  silence(name, seconds) {
    const [from, until] = [iso(this.time), iso(this.time + seconds * 1000)];
    this.add('SilenceCreated', { id: from, cluster: name, selector: '', from, until });
  }

  replace(name) {
    if (this.clusters[name]) this.add('ClusterDeregistered', {}, name);
    this.clusters[name] = { uid: `${name}-${this.time}`, state: 'up' };
    this.add('ClusterRegistered', { labels: { env: 'prod' } }, name);
  }

  relabel(name) {
    this.add('ClusterUpdated', { labels: { env: 'dev' } }, name);
  }
}

/** Reads the whole log at once, and lets an hour pass. */
function catchUp({ events, time }) {
  const router = new Router('org', emptyRoutingState(), []);
  for (const event of events) router.apply(event);
  router.advance(time + HOUR_MS);
  return router;
}

/** Wakes for each event and each due time, and loads only what the notifier would. */
function keepUp({ events, time: end }) {
  const rows = new Map();
  const dispatches = [];
  let state = JSON.stringify(emptyRoutingState());
  const stored = () => [...rows.values()].map((row) => JSON.parse(row));
  function wake(time, event) {
    const needed = ({ uid, due, alerts }) =>
      [SELF, event?.uid].includes(uid) ||
      (due ?? Infinity) <= time ||
      (event && !event.uid && alerts.length > 0);
    const router = new Router('org', JSON.parse(state), stored().filter(needed));
    if (event) router.apply(event);
    router.advance(time);
    dispatches.push(...router.dispatches);
    state = JSON.stringify(router.state);
    for (const [uid, one] of router.changed)
      if (one) rows.set(uid, JSON.stringify(one));
      else rows.delete(uid);
  }
  const nextDue = () => Math.min(...stored().map(({ due }) => due ?? Infinity));
  for (const event of [...events, undefined]) {
    const time = event ? Date.parse(event.time) : end + HOUR_MS;
    while (nextDue() <= time) wake(nextDue());
    wake(time, event);
  }
  return dispatches;
}

/** The triggers and resolves of each subscription's incidents, in order. */
function incidents(dispatches) {
  const found = {};
  for (const { subscription, notice } of dispatches)
    (found[`${subscription.uid} ${notice.incident}`] ??= []).push(notice.kind);
  return found;
}

const holds = (check) =>
  fc.assert(
    fc.property(history, (steps) => check(new Log(steps))),
    { seed: 11, numRuns: 150 },
  );

test('every trigger is resolved, and every alert forgotten, once all is well', () => {
  holds((log) => {
    for (const name of CLUSTERS) log.condition(name, 'up');
    const { dispatches, clusters, state } = catchUp(log);
    for (const kinds of Object.values(incidents(dispatches)))
      expect(`${kinds.join()},`).toMatch(/^((trigger,)+resolve,)+$/);
    expect(clusters.filter(({ alerts, due }) => alerts.length > 0 || due !== null)).toEqual([]);
    expect(state.incidents).toEqual({});
  });
});

test('every trouble that lasts is open at every receiver', () => {
  holds((log) => {
    const uids = Object.keys(KINDS);
    for (const uid of uids) log.subscribe(uid, { for: '4m' });
    const { dispatches, clusters } = catchUp(log);
    const sent = incidents(dispatches);
    const troubled = Object.entries(log.clusters).filter(([, { state }]) => state !== 'up');
    for (const uid of uids) {
      const open = firingFor(uid, clusters)
        .filter(({ incident }) => sent[`${uid} ${incident}`].at(-1) === 'trigger')
        .map((notice) => notice.cluster);
      for (const [name, { state }] of troubled)
        expect(open).toContain(state === 'blind' ? null : name);
    }
  });
});

test('a notifier that catches up decides as one that kept up', () => {
  holds((log) => {
    expect(incidents(catchUp(log).dispatches)).toEqual(incidents(keepUp(log)));
  });
});
