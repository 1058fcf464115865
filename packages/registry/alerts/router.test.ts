import fc from 'fast-check';
import { expect, test } from 'vitest';
import { defaultSubscriptionRules } from '#contract';
import { emptyDesk, Router } from './router.ts';

const at = (second) => new Date(second * 1000).toISOString();
const event = (second, type, data, cluster) => ({
  time: at(second),
  type,
  data,
  ...(cluster && { cluster, uid: `uid-${cluster}` }),
});
const subscribed = (second, rules = {}, type = 'SubscriptionCreated') =>
  event(second, type, { ...defaultSubscriptionRules, name: 's', uid: 's', ...rules });
const registered = (cluster, labels = {}) => event(0, 'ClusterRegistered', { labels }, cluster);
const ready = (second, cluster, status, reason = status, more = {}) =>
  event(
    second,
    'ClusterConditionChanged',
    { type: 'Ready', status, reason, message: '', lastTransitionTime: at(second), ...more },
    cluster,
  );
const down = (second, cluster = 'a', reason = 'Timeout') => ready(second, cluster, 'False', reason);
const up = (second, cluster = 'a') => ready(second, cluster, 'True');
const blind = (second, cluster) =>
  ready(second, cluster, 'Unknown', 'ProberOffline', { blind: true });
const silenced = (from, until, scope = {}) =>
  event(0, 'SilenceCreated', {
    id: 'quiet',
    selector: '',
    cluster: null,
    from: at(from),
    until: at(until),
    ...scope,
  });

function sent(events, until = 1000) {
  const router = new Router('org', emptyDesk(), []);
  for (const one of events) router.apply(one);
  router.advance(until * 1000);
  return router.dispatches.map(({ notice }) => `${notice.kind} ${notice.cluster}`);
}

const fleet = [registered('a', { env: 'prod' }), registered('b', { env: 'prod' })];
const both = ['trigger a', 'resolve a'];

test.each([
  ['an outage is one trigger and one resolve', {}, [down(1), up(2)], both],
  ['a new reason pages nobody again', {}, [down(1), down(2, 'a', 'TLSError'), up(3)], both],
  [
    'Unknown resolves nothing',
    {},
    [down(1), ready(2, 'a', 'Unknown', 'HeartbeatStale')],
    ['trigger a'],
  ],
  [
    'an unopenable credential fires',
    {},
    [ready(1, 'a', 'Unknown', 'CredentialUnavailable')],
    ['trigger a'],
  ],
  ['an outage shorter than for sends nothing', { for: '10s' }, [down(1), up(10)], []],
  [
    'one that lasts it is sent, however late the log is read',
    { for: '10s' },
    [down(1), up(12)],
    both,
  ],
  ['a selector leaves others out', { selector: 'env=dev' }, [down(1), up(2)], []],
  ['conditions leaves others out', { conditions: ['NodesReady'] }, [down(1), up(2)], []],
  ['an outage inside a silence sends nothing', {}, [silenced(0, 9), down(1), up(8)], []],
  ['one that outlasts it is sent', {}, [silenced(0, 9), down(1)], ['trigger a']],
  ['a silence holds back no resolve', {}, [silenced(2, 9), down(1), up(3)], both],
  [
    'a silence of one cluster covers no other',
    {},
    [silenced(0, 9, { cluster: 'b' }), down(1), up(2)],
    both,
  ],
  [
    'ending a silence sends what fires',
    {},
    [silenced(0, 5000), down(1), event(2, 'SilenceDeleted', { id: 'quiet' })],
    ['trigger a'],
  ],
  ['removal resolves', {}, [down(1), event(2, 'ClusterDeregistered', {}, 'a')], both],
  [
    'a resolve follows its trigger, whatever label or selector changed',
    { selector: 'env=prod' },
    [
      down(1),
      event(2, 'ClusterUpdated', { labels: {} }, 'a'),
      subscribed(3, { selector: 'x=y' }, 'SubscriptionUpdated'),
      up(4),
    ],
    both,
  ],
  [
    'blindness is one alert, from the first cluster to the last',
    {},
    [blind(1, 'a'), blind(1, 'b'), up(2, 'a'), up(3, 'b')],
    ['trigger null', 'resolve null'],
  ],
  [
    'groupBy opens with the first cluster and closes with the last',
    { groupBy: 'env' },
    [down(1), down(2, 'b'), up(3), up(4, 'b')],
    ['trigger a', 'resolve b'],
  ],
  [
    'types forwards events, and no alerts',
    { types: ['ClusterConditionChanged'] },
    [down(1), up(2)],
    ['event a', 'event a'],
  ],
])('%s', (_, rules, events, expected) => {
  expect(sent([...fleet, subscribed(0, rules), ...events])).toEqual(expected);
});

test('a new subscription hears of what fires already', () => {
  expect(sent([...fleet, down(1), subscribed(5)])).toEqual(['trigger a']);
});

test('triggers and resolves alternate, and end resolved once the cluster is well', () => {
  const step = fc.constantFrom(
    (second) => down(second),
    (second) => up(second),
    (second) => blind(second, 'a'),
    (second) => ({ ...silenced(second, second + 3), time: at(second) }),
    (second) => subscribed(second, { for: '2s' }, 'SubscriptionUpdated'),
    (second) => subscribed(second, { selector: 'env=dev' }, 'SubscriptionUpdated'),
  );
  const alternates = (steps) => {
    const events = [...fleet, subscribed(0), ...steps.map((make, at) => make(at + 1)), up(99)];
    const ofCluster = sent(events).filter((line) => line.endsWith(' a'));
    expect(ofCluster.join()).toMatch(/^(trigger a,resolve a,?)*$/);
  };
  fc.assert(fc.property(fc.array(step, { maxLength: 30 }), alternates), { seed: 4, numRuns: 300 });
});
