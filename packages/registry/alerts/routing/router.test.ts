import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { defaultSubscriptionRules } from '#contract';
import { activeAlertsAt, alertsAfter } from '../../clusters/active-alerts.ts';
import { Router } from './router.ts';
import { emptyRoutingState } from './state.ts';

const at = (second) => new Date(second * 1000).toISOString();
const event = (second, type, data, cluster) => ({
  time: at(second),
  type,
  data,
  ...(cluster && { cluster, uid: `uid-${cluster}` }),
});
const subscribed = (second, rules = {}, type = 'SubscriptionCreated') =>
  event(second, type, {
    ...defaultSubscriptionRules,
    name: 's',
    uid: 's',
    kind: 'webhook',
    ...rules,
  });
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
const throttled = (second, more = {}) => ready(second, 'a', 'Unknown', 'Throttled', more);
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
  const router = new Router('org', emptyRoutingState(), []);
  for (const one of events) router.apply(one);
  router.advance(until * 1000);
  return router.dispatches.map(({ notice }) => `${notice.kind} ${notice.cluster}`);
}

/** Runs second by second, from stored state, as a notifier that keeps up. Notices get their `second`. */
function timed(events, until = 2000, stored = { state: emptyRoutingState(), clusters: [] }) {
  const notices = [];
  for (let second = 0; second <= until; second++) {
    const router = new Router('org', stored.state, stored.clusters);
    for (const one of events) if (one.time === at(second)) router.apply(one);
    router.advance(second * 1000);
    notices.push(...router.dispatches.map(({ notice }) => ({ ...notice, second })));
    stored = JSON.parse(JSON.stringify({ state: router.state, clusters: router.clusters }));
  }
  return notices;
}

const line = ({ second, kind, flapping, wave }) =>
  [second, kind, kind === 'trigger' && flapping && 'flapping', wave && `wave ${wave}`]
    .filter(Boolean)
    .join(' ');
const timeline = (rules, events, until = undefined) =>
  timed([...fleet, subscribed(0, rules), ...events], until).map(line);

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
    'groupBy sends each new member, and closes with the last',
    { groupBy: 'env' },
    [down(1), down(2, 'b'), up(3), up(4, 'b')],
    ['trigger a', 'trigger b', 'resolve b'],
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

test('a notifier that catches up does not resolve a grouped incident that never emptied', () => {
  const events = [
    ...fleet,
    subscribed(0, { uid: 'other' }),
    subscribed(0, { for: '1m', keepFiringFor: '2m', groupBy: 'env' }),
    down(10, 'b'),
    up(100, 'b'),
    subscribed(101, { uid: 'other', for: '30s' }, 'SubscriptionUpdated'),
    down(110),
  ];
  expect(sent(events)).toEqual(timed(events, 300).map((one) => `${one.kind} ${one.cluster}`));
  expect(sent(events).slice(-2)).toEqual(['trigger a', 'trigger a']);
});

test('triggers and resolves alternate, and end resolved once the cluster is well', () => {
  const step = fc.constantFrom(
    (second) => down(second),
    (second) => up(second),
    (second) => blind(second, 'a'),
    (second) => throttled(second),
    (second) => subscribed(second, { keepFiringFor: 'auto' }, 'SubscriptionUpdated'),
    (second) => subscribed(second, { keepFiringFor: '3s' }, 'SubscriptionUpdated'),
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

describe('keepFiringFor', () => {
  const flaps = [0, 1, 2, 3, 4, 5].flatMap((turn) => [down(10 + turn * 40), up(30 + turn * 40)]);
  const auto = { keepFiringFor: 'auto' };
  const twoPages = ['10 trigger', '30 resolve', '50 trigger flapping', '530 resolve'];
  const twice = [down(10), up(30), down(50), up(70)];

  test.each(['slack', 'pagerduty', 'alertmanager'])(
    'a cluster that flaps for 4 minutes pages %s twice by default',
    (kind) => {
      expect(timeline({ kind }, flaps)).toEqual(twoPages);
    },
  );

  test('a webhook gets every change by default', () => {
    expect(timeline({}, flaps)).toHaveLength(12);
  });

  test.each([
    [
      'time in trouble adds up towards for',
      { ...auto, for: '1m' },
      flaps,
      ['110 trigger flapping', '530 resolve'],
    ],
    ['with a duration it does not', { keepFiringFor: '1m', for: '1m' }, flaps, []],
    [
      'a duration holds every resolve',
      { keepFiringFor: '1m' },
      flaps,
      ['10 trigger', '290 resolve'],
    ],
    [
      'an outage over 10 minutes later is a first one again',
      { ...auto, for: '15s' },
      [down(10), up(30), down(631), up(650)],
      ['25 trigger', '30 resolve', '646 trigger', '650 resolve'],
    ],
    [
      'time Unknown is not time well',
      { keepFiringFor: '1m' },
      [down(10), up(30), throttled(40), up(200)],
      ['10 trigger', '260 resolve'],
    ],
    [
      'removal waits for nothing',
      auto,
      [...twice, event(80, 'ClusterDeregistered', {}, 'a')],
      [...twoPages.slice(0, 3), '80 resolve'],
    ],
    [
      'a shorter setting applies to a resolve that waits',
      auto,
      [...twice, subscribed(80, {}, 'SubscriptionUpdated')],
      [...twoPages.slice(0, 3), '80 resolve'],
    ],
    [
      'a cluster that is well when its silence ends pages nobody',
      auto,
      [silenced(0, 80), ...twice],
      [],
    ],
  ])('%s', (_, rules, events, expected) => {
    expect(timeline(rules, events)).toEqual(expected);
  });

  test('a notifier that catches up sends what one that kept up did', () => {
    expect(sent([...fleet, subscribed(0, auto), ...flaps])).toEqual([...both, ...both]);
  });

  test('a cluster that stays well is forgotten', () => {
    const router = new Router('org', emptyRoutingState(), []);
    for (const one of [...fleet, subscribed(0, auto), ...flaps]) router.apply(one);
    router.advance(831_000);
    expect(router.changed.get('uid-a')).toMatchObject({ alerts: [], due: null });
  });
});

describe('Throttled', () => {
  const afterBlindness = [blind(10, 'a'), throttled(400, { lastTransitionTime: at(10) })];

  test.each([
    ['alerts after 5 minutes', {}, [throttled(10), up(400)], ['310 trigger', '400 resolve']],
    ['sends nothing sooner', {}, [throttled(10), up(309), throttled(320), up(600)], []],
    ['counts towards for from its start', { for: '6m' }, [throttled(10)], ['370 trigger']],
    ['resolves nothing', {}, [down(10), throttled(20), up(100)], ['10 trigger', '100 resolve']],
    ['delays no outage', {}, [throttled(10), down(20)], ['20 trigger']],
    [
      'is no flapping while it is short',
      { keepFiringFor: 'auto' },
      [throttled(10), up(20), down(30), up(40)],
      ['30 trigger', '40 resolve'],
    ],
    [
      'is timed from its own start after another Unknown',
      {},
      afterBlindness,
      ['10 trigger', '400 resolve', '700 trigger'],
    ],
  ])('%s', (_, rules, events, expected) => {
    expect(timeline(rules, events)).toEqual(expected);
  });

  test('is listed from the moment at which it is sent', () => {
    const listed = (events, second) =>
      activeAlertsAt(
        events.reduce((troubles, { data, time }) => alertsAfter(troubles, data, time), {}),
        second * 1000,
      ).Ready;
    expect(listed(afterBlindness, 699)).toBeUndefined();
    expect(listed(afterBlindness, 700)).toMatchObject({ reason: 'Throttled', since: at(400) });
    expect(listed([throttled(10), blind(20, 'a')], 900)).toBeUndefined();
    expect(listed([throttled(10), blind(400, 'a')], 900)).toMatchObject({ reason: 'Throttled' });
    expect(listed([down(5), throttled(10)], 20)).toMatchObject({ reason: 'Timeout' });
    expect(listed([throttled(10), up(400)], 900)).toBeUndefined();
  });
});

describe('Probing', () => {
  test.each(['webhook', 'pagerduty'])(
    'a failing location is a %s incident of its own, and hides no blindness',
    (kind) => {
      const location = (second, status) =>
        event(second, 'LocationConditionChanged', {
          type: 'Probing',
          location: 'eu',
          status,
          reason: status,
          message: '',
          lastTransitionTime: at(second),
        });
      const events = [location(1, 'False'), blind(2, 'a'), up(3), location(4, 'True')];
      const notices = timed([...fleet, subscribed(0, { kind }), ...events], 10);
      expect(notices.map(({ kind, incident }) => `${kind} ${incident}`)).toEqual([
        'trigger rollcall/org/rollcall/Probing/location/eu',
        'trigger rollcall/org/rollcall/Probing',
        'resolve rollcall/org/rollcall/Probing',
        'resolve rollcall/org/rollcall/Probing/location/eu',
      ]);
    },
  );

  const many = [...Array(12).keys()].map((index) => `c${index}`);
  const allBlind = (second, apart = 0) =>
    many.map((name, index) => blind(second + index * apart, name));
  const allUp = (second) => many.map((name) => up(second, name));
  const pagerduty = { kind: 'pagerduty' };
  const flapper = [...Array(30).keys()].flatMap((turn) => [
    blind(10 + turn * 40, 'a'),
    up(30 + turn * 40),
  ]);

  test.each([
    [
      'clusters that go blind over two minutes are one alert',
      pagerduty,
      [...allBlind(10, 10), ...allUp(200)],
      ['10 trigger', '200 resolve'],
    ],
    [
      'one blind cluster does not hide the next blindness',
      pagerduty,
      [blind(10, 'a'), ...allBlind(100, 5), ...allUp(200), up(300)],
      ['10 trigger', '100 trigger wave 2', '200 resolve wave 2', '300 resolve'],
    ],
    [
      'nor does one that is left over from the last',
      pagerduty,
      [blind(10, 'a'), ...allBlind(10), ...allUp(30), ...allBlind(100)],
      ['10 trigger', '100 trigger wave 2'],
    ],
    [
      'nor does one that flaps',
      pagerduty,
      [...flapper, ...allBlind(500), ...allUp(600)],
      [
        '10 trigger',
        '30 resolve',
        '50 trigger flapping',
        '500 trigger wave 2',
        '600 resolve wave 2',
        '1490 resolve',
      ],
    ],
    [
      'a webhook gets each trigger, and a resolve only when all are seen',
      {},
      [blind(10, 'a'), ...allBlind(100), ...allUp(200), up(300)],
      ['10 trigger', '100 trigger', '300 resolve'],
    ],
    ...[
      ['first', [blind(200, 'a'), blind(201, 'b')]],
      ['last', [blind(200, 'b'), blind(201, 'a')]],
    ].map(([order, both]) => [
      `one fault is one trigger for a webhook, also if a cluster that flaps is hit ${order}`,
      {},
      [...flapper.slice(0, 4), ...both, up(210), up(220, 'b')],
      ['10 trigger', '30 resolve', '50 trigger', '70 resolve', '200 trigger', '220 resolve'],
    ]),
    [
      'a later fault is sent to Slack while a wave that flaps is held open',
      { kind: 'slack' },
      [...flapper.slice(0, 8), ...allBlind(140)],
      ['10 trigger', '30 resolve', '50 trigger flapping', '140 trigger'],
    ],
    [
      'an uplink that flaps pages twice',
      pagerduty,
      [10, 110, 210, 310].flatMap((second) => [...allBlind(second), ...allUp(second + 20)]),
      ['10 trigger', '30 resolve', '110 trigger flapping', '630 resolve'],
    ],
    [
      'a later blindness waits for its own for',
      { ...pagerduty, for: '1m' },
      [blind(10, 'a'), ...allBlind(100), ...allUp(130)],
      ['70 trigger'],
    ],
  ])('%s', (_, rules, events, expected) => {
    expect(timeline(rules, events)).toEqual(expected);
  });

  test('each blindness is an incident of its own, and gives its cause', () => {
    const noFiles = ready(100, 'b', 'Unknown', 'ProberOffline', { blind: true, message: 'EMFILE' });
    expect(timed([subscribed(0, pagerduty), blind(10, 'a'), noFiles], 100)).toMatchObject([
      { incident: 'rollcall/org/rollcall/Probing' },
      { incident: 'rollcall/org/rollcall/Probing/2', message: expect.stringContaining('EMFILE') },
    ]);
  });
});

test('alerts that release 0.1.0 left open resolve as they were sent', () => {
  const open = (cluster, condition, incident) => ({
    since: at(0),
    seenSince: at(0),
    reason: 'Timeout',
    message: '',
    condition,
    event: down(0),
    told: { s: { cluster, condition, labels: {}, since: at(0), incident } },
  });
  const common = { labels: {}, blind: true, alerts: [], due: null };
  const stored = {
    state: {
      subscriptions: [subscribed(0, { kind: 'pagerduty' }).data],
      silences: [],
      blind: 2,
      incidents: {},
    },
    clusters: [
      {
        ...common,
        uid: 'rollcall',
        name: null,
        blind: false,
        alerts: [open(null, 'Probing', 'self')],
      },
      { ...common, uid: 'uid-a', name: 'a', alerts: [open('a', 'Ready', 'outage')] },
      { ...common, uid: 'uid-b', name: 'b' },
    ],
  };
  expect(timed([up(10), up(20, 'b'), down(30)], 40, stored)).toMatchObject([
    { second: 10, kind: 'resolve', incident: 'outage' },
    { second: 20, kind: 'resolve', incident: 'self' },
    { second: 30, kind: 'trigger', flapping: true },
  ]);
});

describe('checks', () => {
  const nodes = (second, status, more = {}) =>
    ready(second, 'a', status, status, { type: 'NodesReady', ...more });
  const failing = (second, severity) => nodes(second, 'False', { severity });
  const all = { conditions: ['*'] };

  test.each([
    ['the default conditions leave them out', {}, [failing(1, 'critical')], []],
    [
      'NotApplicable resolves',
      all,
      [failing(1, 'warning'), nodes(2, 'Unknown', { reason: 'NotApplicable' })],
      ['1 trigger', '2 resolve'],
    ],
    [
      'NotObserved does not',
      all,
      [failing(1, 'warning'), nodes(2, 'Unknown', { reason: 'NotObserved' })],
      ['1 trigger'],
    ],
    [
      'an outage holds back a trigger until the checks have looked again',
      { conditions: ['NodesReady'], for: '10s' },
      [failing(1, 'warning'), down(5), up(30)],
      ['100 trigger'],
    ],
    [
      'and drops it if they find nothing',
      { conditions: ['NodesReady'], for: '10s' },
      [failing(1, 'warning'), down(5), up(30), nodes(34, 'True')],
      [],
    ],
    [
      'a warning is sent again once, when it turns critical',
      all,
      [
        failing(1, 'warning'),
        failing(2, 'critical'),
        failing(3, 'warning'),
        failing(4, 'critical'),
        nodes(5, 'True'),
      ],
      ['1 trigger', '2 trigger', '5 resolve'],
    ],
    [
      "for Alertmanager that resolves the warning's alert",
      { ...all, kind: 'alertmanager' },
      [failing(1, 'warning'), failing(2, 'critical'), nodes(5, 'True')],
      ['1 trigger', '2 resolve', '2 trigger', '5 resolve'],
    ],
  ])('%s', (_, rules, events, expected) => {
    expect(timeline(rules, events, 120)).toEqual(expected);
  });
});

describe('a maintenance window', () => {
  const schedule = { cron: '*/5 * * * *', duration: '2m', timeZone: 'Europe/Berlin' };

  test('holds a trigger back until its occurrence ends, and none between occurrences', () => {
    const window = silenced(0, 9999, { schedule });
    const outages = [down(130), up(140), down(310), up(500), down(610), up(620)];
    expect(timeline({}, [registered('a'), window, ...outages], 800)).toEqual([
      '130 trigger',
      '140 resolve',
      '420 trigger',
      '500 resolve',
    ]);
  });

  test('covers only the conditions that it names', () => {
    const expiring = down(10);
    expiring.data.type = 'CredentialFresh';
    const events = (conditions) => [subscribed(0), silenced(0, 9999, { conditions }), expiring];
    expect(sent(events(['Ready']))).toEqual(['trigger a']);
    expect(sent(events(['CredentialFresh']))).toEqual([]);
    expect(sent(events(['*']))).toEqual([]);
  });

  test("of some conditions does not hide Rollcall's own blindness", () => {
    const window = silenced(0, 9999, { conditions: ['Ready'] });
    expect(sent([subscribed(0), window, blind(10, 'a')])).toEqual(['trigger null']);
  });
});
