import { describe, expect, test } from 'vitest';
import { defaultClusterSettings } from '#contract';
import { applyEvents } from './cluster-state.ts';
import {
  checkIdentity,
  checkRevision,
  decideInventory,
  decideRotation,
  decideUpdate,
  settingsOf,
  widens,
} from './decide.ts';

const credential = {
  kind: 'token',
  generation: 1,
  rotated: '2026-01-01T00:00:00.000Z',
  expires: null,
};
const inventory = {
  kubernetesVersion: 'v1.34.1',
  identity: 'system-uid',
  nodes: 3,
  nvidiaGpu: 0,
  amdGpu: 0,
  ingressClasses: [],
};
const about = { cluster: 'prod', uid: 'uid-1' };

const registered = (data = {}) => ({
  type: 'ClusterRegistered',
  data: { ...defaultClusterSettings, ...inventory, endpoint: 'https://old', credential, ...data },
});
const updated = (data) => ({ type: 'ClusterUpdated', data: { ...data, previous: {} } });

/** The state of `prod` after these events. */
function given(...events) {
  const fleet = new Map();
  const time = '2026-01-01T00:00:00.000Z';
  applyEvents(
    fleet,
    events.map((event, index) => ({ ...about, ...event, time, position: index + 1 })),
  );
  return fleet.get('prod');
}

function codeOf(decide) {
  try {
    decide();
    return 'accepted';
  } catch (error) {
    return error.code;
  }
}

describe('given a cluster whose labels were changed', () => {
  const cluster = given(registered(), updated({ labels: { env: 'dev' } }));

  test('when the same settings are wanted, then nothing happens', () => {
    expect(decideUpdate(cluster, settingsOf(cluster))).toEqual([]);
  });

  test('when one setting differs, then the event holds only that, with its last value', () => {
    expect(decideUpdate(cluster, { ...settingsOf(cluster), labels: { env: 'prod' } })).toEqual([
      {
        type: 'ClusterUpdated',
        ...about,
        data: { labels: { env: 'prod' }, previous: { labels: { env: 'dev' } } },
      },
    ]);
  });

  test('when it is rotated, then the event keeps the endpoint and credential that it replaces', () => {
    const facts = { endpoint: 'https://new', credential: { ...credential, generation: 2 } };
    expect(decideRotation(cluster, facts)).toEqual([
      {
        type: 'ClusterRotated',
        ...about,
        data: { ...facts, previous: { endpoint: 'https://old', credential } },
      },
    ]);
  });

  test('when an inventory finds the same, then nothing happens', () => {
    expect(decideInventory(cluster, inventory)).toEqual([]);
  });

  test('when an inventory finds another node, then the event holds both inventories', () => {
    const found = { ...inventory, nodes: 4 };
    expect(decideInventory(cluster, found)).toEqual([
      { type: 'ClusterInventoryChanged', ...about, data: { ...found, previous: inventory } },
    ]);
  });

  test.each([
    ['no revision', undefined, 'accepted'],
    ['the current revision, among others', [1, 2], 'accepted'],
    ['the revision before the change', [1], 'stale_revision'],
  ])('when a change names %s (%j), then it is %s', (_, ifMatch, code) => {
    expect(codeOf(() => checkRevision(cluster, ifMatch))).toBe(code);
  });
});

describe('given a registered cluster', () => {
  test.each([
    ['the same cluster', 'accepted', 'system-uid'],
    ['a cluster whose identity it may not read', 'accepted', null],
    ['another cluster', 'different_cluster', 'other-uid'],
  ])('when its new credential reaches %s, then it is %s', (_, code, identity) => {
    const found = { identity, namespaces: [] };
    expect(codeOf(() => checkIdentity(given(registered()), found, []))).toBe(code);
  });

  test.each([
    [[], ['a'], 'duplicate_cluster'],
    [['a', 'b'], [], 'duplicate_cluster'],
    [['a', 'b'], ['b'], 'duplicate_cluster'],
    [['a', 'b'], ['c'], 'accepted'],
  ])(
    'bounded to %j, when it gets a second name bounded to %j, then it is %s',
    (first, namespaces, code) => {
      const others = [given(registered({ namespaces: first }))];
      const found = { identity: 'system-uid', namespaces };
      expect(codeOf(() => checkIdentity(undefined, found, others))).toBe(code);
    },
  );
});

test.each([
  [[], ['a'], false],
  [['a', 'b'], ['a'], false],
  [['a'], ['a', 'b'], true],
  [['a'], [], true],
])('given the bound %j, when it becomes %j, then that it widens is %s', (before, after, wider) => {
  expect(widens(before, after)).toBe(wider);
});
