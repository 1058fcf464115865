import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { violations } from './checker.ts';

const START = Date.parse('2026-07-30T12:00:00Z');
const time = new Date(START + 5000).toISOString();
const registered = { type: 'ClusterRegistered', cluster: 'prod', uid: 'a', data: {} };
const down = {
  type: 'ClusterConditionChanged',
  cluster: 'prod',
  time,
  data: { type: 'Ready', status: 'False' },
};
const token = { type: 'TokenCreated', data: { name: 'ci' } };
const alert = {
  source: '/rollcall/orgs/blue',
  data: {},
  subject: 'prod',
  alertcondition: 'Ready',
  time,
};
const trigger = { ...alert, id: 'one', alertaction: 'trigger' };
const resolve = { ...alert, id: 'two', alertaction: 'resolve' };
const blind = [trigger, resolve].map((one) => ({
  ...one,
  id: `blind-${one.id}`,
  subject: undefined,
  alertcondition: 'Probing',
}));

/** A history that is consistent in itself, whatever its events. */
function historyOf(events = [registered, down, token]) {
  let hash = '0'.repeat(64);
  const log = events.map((event, index) => {
    const stored = { position: index + 1, org: 'blue', ...event };
    hash = createHash('sha256')
      .update(hash + JSON.stringify(stored))
      .digest('hex');
    return JSON.stringify({ ...stored, hash });
  });
  return {
    org: 'blue',
    log,
    writes: [
      { key: 'ClusterRegistered prod', outcome: 'acknowledged' },
      { key: 'TokenCreated ci', outcome: 'acknowledged' },
      { key: 'TokenCreated late', outcome: 'unknown' },
      { key: 'TokenCreated bad', outcome: 'refused' },
    ],
    watchers: [log.map((line) => JSON.parse(line).hash)],
    outages: [{ cluster: 'prod', start: START, end: START + 9000, lasting: true }],
    blindness: [{ start: START, end: START + 9000 }],
    listed: ['a'],
    deliveries: [trigger, trigger, resolve, blind[0], ...blind],
    readModels: { live: { clusters: [1] }, rebuilt: { clusters: [1] } },
    credentials: { clusters: ['a'], opened: ['a'], stored: ['a'] },
    answers: [{ what: 'A read', status: 503, ms: 5, wanted: 503, withinMs: 1000 }],
    waits: [{ what: 'All are probed', withinMs: 1000, met: true }],
    sync: { wanted: { a: '1' }, found: { a: '1' }, uids: { before: ['x'], after: ['x'] } },
  };
}

const sound = historyOf();
const [first, second, third] = sound.log;
const [[one, two, three]] = sound.watchers;

test('a sound history passes', () => {
  expect(violations(sound)).toEqual([]);
});

test.each([
  ['a lost write', historyOf([registered, down]), /ci is in the log 0 times/],
  ['a doubled write', historyOf([registered, down, token, token]), /ci is in the log 2 times/],
  [
    'a refused write that was kept',
    historyOf([registered, down, token, { ...token, data: { name: 'bad' } }]),
    /refused write/,
  ],
  ['a gap', { log: [first, third] }, /Event 3 stands at position 2/],
  ['reordered events', { log: [second, first, third] }, /Event 2 stands at position 1/],
  [
    'an edited event',
    { log: [first, second.replace('12:00:05', '12:00:06'), third] },
    /chain breaks at position 2/,
  ],
  ['an event that a watcher lost', { watchers: [[one, three]] }, /Watcher 0/],
  ['an event that a watcher saw twice', { watchers: [[one, two, two, three]] }, /Watcher 0/],
  ['events that a watcher saw out of order', { watchers: [[one, three, two]] }, /Watcher 0/],
  ['a false alarm', { outages: [] }, /False while healthy/],
  ['an unrecorded outage', historyOf([registered, token]), /not in the log/],
  ['an outage with no alert', { deliveries: [] }, /not alerted/],
  ['a trigger with no resolve', { deliveries: [trigger] }, /never resolved/],
  ['a resolve before its trigger', { deliveries: [resolve, trigger] }, /resolve out of turn/],
  [
    'a second page for one outage',
    { deliveries: [trigger, { ...trigger, id: 'three' }, resolve] },
    /trigger out of turn/,
  ],
  [
    'a read model that drifted',
    { readModels: { live: { clusters: [1] }, rebuilt: { clusters: [] } } },
    /differ/,
  ],
  ['a lost credential', { credentials: { ...sound.credentials, opened: [] } }, /no credential/],
  [
    'a credential left behind',
    { credentials: { ...sound.credentials, stored: ['a', 'b'] } },
    /outlived/,
  ],
  [
    'a page for a healthy cluster',
    { deliveries: [{ ...trigger, subject: 'steady' }] },
    /steady had an alert of its own/,
  ],
  ['blindness with no alert', { deliveries: [trigger, resolve] }, /had 0 Probing alerts/],
  [
    'blindness whose alert is an old one',
    { blindness: [{ start: START + 6000, end: START + 9000 }] },
    /had 0 Probing alerts/,
  ],
  [
    'blindness with two alerts',
    {
      deliveries: [
        ...blind,
        { ...blind[0], id: 'again', time: new Date(START + 6000).toISOString() },
      ],
    },
    /had 2 Probing alerts/,
  ],
  ["another org's event", historyOf([registered, { ...down, org: 'green' }]), /Event 2 belongs/],
  [
    "an event of another org's cluster",
    historyOf([registered, { ...down, uid: 'b' }]),
    /Event 2 belongs/,
  ],
  ["another org's cluster in the list", { listed: ['a', 'b'] }, /cluster b belongs/],
  [
    "another org's alert",
    { deliveries: [{ ...trigger, source: '/rollcall/orgs/green' }] },
    /delivery one belongs/,
  ],
  [
    "an alert with another org's event",
    { deliveries: [{ ...trigger, data: { hash: 'foreign' } }] },
    /delivery one belongs/,
  ],
  ['a stale copy', { sync: { ...sound.sync, found: { a: '0' } } }, /sync left/],
  ['a copy left behind', { sync: { ...sound.sync, found: { a: '1', b: '1' } } }, /sync left/],
  [
    'a copy that was removed and made again',
    { sync: { ...sound.sync, uids: { before: ['x'], after: ['y'] } } },
    /removed an object/,
  ],
  ['a state that never came', { waits: [{ ...sound.waits[0], met: false }] }, /not so within/],
  ['a slow refusal', { answers: [{ ...sound.answers[0], ms: 2000 }] }, /after 2000 ms/],
  ['a wrong status', { answers: [{ ...sound.answers[0], status: 500 }] }, /500 after/],
])('the checker finds %s', (_, damage, finding) => {
  expect(violations({ ...sound, ...damage })).toContainEqual(expect.stringMatching(finding));
});
