import { describe, expect, test } from 'vitest';
import { builtInCheckTypes } from '#contract';
import { endOfLifeTable } from '../end-of-life.ts';
import { Reader } from '../reader.ts';
import { runCheck } from '../run-check.ts';
import { controllersRunning } from './controllers-running.ts';
import { builtInChecks } from './list.ts';
import { nodesReady } from './nodes-ready.ts';
import { versionSupported } from './version-supported.ts';

test('the contract names exactly the checks of the list', () => {
  expect(builtInChecks.map(({ type }) => type)).toEqual(builtInCheckTypes);
});

describe('VersionSupported', () => {
  const judge = (kubernetesVersion, provider, day, newer) =>
    versionSupported.judge(undefined, {
      cluster: { kubernetesVersion, provider },
      now: Date.parse(day),
      endOfLife: endOfLifeTable(newer),
    }).verdict;

  test.each([
    ['v1.34.3', '', '2026-10-27T23:59Z', 'Supported'],
    ['v1.34.3', '', '2026-10-28', 'EndOfLife'],
    ['v1.34.3', 'EKS', '2026-11-15', 'Supported'],
    ['v1.34.3-eks-113cf36', '', '2026-11-15', 'Supported'],
    ['v1.31.1', 'aks', '2025-11-05', 'EndOfLife'],
    ['v1.31.1-gke.1200', 'gke', '2026-01-01', 'Supported'],
    ['v1.9.0+k3s1', '', '2026-01-01', 'EndOfLife'],
    ['v1.37.0', 'eks', '2040-01-01', 'Supported'],
    ['v1.100.0', '', '2040-01-01', 'Supported'],
    ['v2.0.0', '', '2040-01-01', 'Supported'],
    ['unknown', '', '2026-01-01', 'NotApplicable'],
  ])('%s of %j on %s is %s', (version, provider, day, reason) => {
    expect(judge(version, provider, day).reason).toBe(reason);
  });

  test("an operator's dates add to the table and replace its own", () => {
    const newer = { upstream: { '1.40': '2029-01-01', 1.28: '2040-01-01' } };
    expect(judge('v1.40.0', '', '2030-01-01', newer)).toMatchObject({
      status: 'False',
      severity: 'warning',
    });
    expect(judge('v1.28.0', '', '2030-01-01', newer).status).toBe('True');
  });
});

describe('ControllersRunning', () => {
  function reasons(renewals, leaseDurationSeconds = 15) {
    let memory;
    return Object.entries(renewals).map(([second, renewTime]) => {
      const leases = [{ name: 'kube-scheduler', renewTime, leaseDurationSeconds }];
      const finding = controllersRunning.judge(leases, { now: second * 1000, memory });
      memory = finding.memory;
      return finding.verdict?.reason;
    });
  }

  test("a cluster's clock does not matter, and a Lease gets a minute", () => {
    expect(reasons({ 0: '1970', 10: '1969', 69: '1969', 70: '1969', 80: '2999' })).toEqual([
      undefined,
      'LeasesRenewed',
      undefined,
      'LeaseStale',
      'LeasesRenewed',
    ]);
  });

  test('a long Lease gets twice its duration', () => {
    expect(reasons({ 0: 'a', 119: 'a', 120: 'a' }, 60)).toEqual([
      undefined,
      undefined,
      'LeaseStale',
    ]);
  });
});

test('a message names five objects and counts the rest, over all pages', async () => {
  const node = (index) => ({
    metadata: { name: `n${1000 + index}` },
    status: { conditions: [{ type: 'Ready', status: 'Unknown' }] },
  });
  async function send({ path }) {
    const page = Number(new URL(path, 'https://cluster').searchParams.get('continue'));
    const items = Array.from({ length: 500 }, (_, index) => node(page * 500 + index));
    const body = JSON.stringify({ metadata: page < 9 ? { continue: `${page + 1}` } : {}, items });
    return { reason: 'Healthy', reply: { status: 200, body } };
  }
  const reader = new Reader(send, [], { useCache: true });
  const { verdict } = await runCheck(nodesReady, reader, String, () => ({ now: 0 }));
  expect(verdict.message).toBe(
    '5000 of 5000 nodes are not ready: n1000, n1001, n1002, n1003, n1004, and 4995 more.',
  );
});

test.each([
  [29, 'True'],
  [31, 'False'],
])(
  '%i minutes after a node that is being removed went down, NodesReady is %s',
  async (minutes, status) => {
    const node = {
      metadata: { name: 'leaving', creationTimestamp: '1970-01-01T00:00:00Z' },
      spec: { taints: [{ key: 'karpenter.sh/disrupted' }] },
      status: {
        conditions: [
          { type: 'Ready', status: 'Unknown', lastTransitionTime: '2026-01-01T00:00:00Z' },
        ],
      },
    };
    const send = async () => ({
      reason: 'Healthy',
      reply: { status: 200, body: JSON.stringify({ items: [node] }) },
    });
    const now = Date.parse(`2026-01-01T00:${minutes}:00Z`);
    const { verdict } = await runCheck(nodesReady, new Reader(send, [], {}), String, () => ({
      now,
    }));
    expect(verdict.status).toBe(status);
  },
);
