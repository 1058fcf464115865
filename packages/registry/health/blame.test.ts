import { describe, expect, test } from 'vitest';
import { blameAbsence, blame } from './blame.ts';

const calm = {
  keptConnection: false,
  failedDials: 0,
  decides: false,
  traffic: { waiting: 1, lateArrivals: 0 },
  clustersCut: 0,
  canaryAnswers: true,
  withoutResultMs: 0,
  blindAfterMs: 15_000,
};
const narrowPath = { failedDials: 3, traffic: { waiting: 200, lateArrivals: 40 } };
const deadPath = { failedDials: 3, traffic: { waiting: 200, lateArrivals: 0 } };
const manyResets = { clustersCut: 20, resetForMs: 2000, decides: true };

// Given these circumstances, when a round fails so, then this is the cause and the result.
test.each([
  ['a lone refusal', { failedDials: 1 }, 'ConnectionRefused', 'cluster', 'ConnectionRefused'],
  ['a dial that times out on a narrow path', narrowPath, 'Timeout', 'path', undefined],
  ['a dial that a narrow path resets', narrowPath, 'ConnectionReset', 'path', undefined],
  ['a dial that a narrow path rejects', narrowPath, 'ConnectionRefused', 'path', undefined],
  ['a bad certificate on a narrow path', narrowPath, 'TLSError', 'cluster', 'TLSError'],
  [
    'a request that times out on a narrow path',
    { ...narrowPath, failedDials: 0 },
    'Timeout',
    'cluster',
    'Timeout',
  ],
  [
    'a narrow path that the canary shares',
    { ...narrowPath, canaryAnswers: false },
    'Timeout',
    'path',
    undefined,
  ],
  [
    'a path that stays narrow',
    { ...narrowPath, withoutResultMs: 120_000 },
    'Timeout',
    'path',
    'ProberOffline',
  ],
  ['a path on which nothing completes', deadPath, 'Timeout', 'cluster', 'Timeout'],
  [
    'a few bad links beside an outage',
    { failedDials: 1, traffic: { waiting: 4, lateArrivals: 5 } },
    'Timeout',
    'cluster',
    'Timeout',
  ],
  [
    'a first dial in a crowd, where one failure would decide',
    { ...deadPath, failedDials: 1, decides: true },
    'ConnectionReset',
    'path',
    undefined,
  ],
  [
    'the third such dial, while the resets are brief',
    { ...deadPath, decides: true, resetForMs: 1000 },
    'ConnectionReset',
    'path',
    undefined,
  ],
  [
    'the third such dial, once they have lasted',
    { ...deadPath, decides: true, resetForMs: 6000 },
    'ConnectionReset',
    'cluster',
    'ConnectionReset',
  ],
  [
    'a reset while the path cuts many connections',
    manyResets,
    'ConnectionReset',
    'path',
    undefined,
  ],
  ['a refusal at that time', manyResets, 'ConnectionRefused', 'cluster', 'ConnectionRefused'],
  [
    'a lone cluster that completes no handshake at that time',
    { ...manyResets, failedDials: 3 },
    'ConnectionReset',
    'cluster',
    'ConnectionReset',
  ],
  [
    'resets that last',
    { ...manyResets, resetForMs: 6000 },
    'ConnectionReset',
    'cluster',
    'ConnectionReset',
  ],
  ['a kept connection that goes silent', { keptConnection: true }, 'Timeout', 'cluster', 'Timeout'],
  [
    'the same, where one failure would decide',
    { keptConnection: true, decides: true },
    'Timeout',
    'path',
    undefined,
  ],
  ['silent canaries', { canaryAnswers: false }, 'Timeout', 'rollcall', 'ProberOffline'],
  ['a brief local fault', { withoutResultMs: 14_000 }, 'LocalFault', 'rollcall', undefined],
  ['a lasting local fault', { withoutResultMs: 15_000 }, 'LocalFault', 'rollcall', 'ProberOffline'],
  [
    'a local fault with silent canaries',
    { canaryAnswers: false },
    'LocalFault',
    'rollcall',
    'ProberOffline',
  ],
  ['a failing plugin', {}, 'CredentialUnavailable', 'rollcall', 'CredentialUnavailable'],
])('%s', (_, circumstances, reason, cause, recorded) => {
  const verdict = blame({ reason, message: 'It failed' }, { ...calm, ...circumstances });
  expect([verdict.cause, verdict.result?.reason]).toEqual([cause, recorded]);
});

describe('an absent agent', () => {
  /** One round a second, through spans of `[absence, seconds]`. Gives each change of result, and when. */
  function results(spans, settled = 'Healthy') {
    const changes = {};
    let [now, wait] = [0, undefined];
    for (const [absence, seconds, canaryAnswers = true, { traffic } = calm] of spans) {
      for (const end = now + seconds * 1000; now < end; now += 1000) {
        const found = blameAbsence(absence, '', { now, wait, settled, canaryAnswers, traffic });
        wait = found.wait;
        if (found.result && found.result.reason !== settled)
          changes[(settled = found.result.reason)] = now / 1000;
      }
    }
    return changes;
  }

  test.each([
    [
      'gets 30 s after a narrow path has cleared',
      [
        ['gone', 11, true, narrowPath],
        ['gone', 60],
      ],
      { AgentDisconnected: 40 },
    ],
    [
      'alerts within 50 s on a path that stays narrow',
      [['gone', 90, true, narrowPath]],
      { AgentDisconnected: 49 },
    ],
    [
      'gets no more time when many clusters fail with it',
      [['gone', 60, true, deadPath]],
      { AgentDisconnected: 20 },
    ],
    ['that has left alerts after 20 s', [['gone', 60]], { AgentDisconnected: 20 }],
    [
      'that fell silent alerts after 30 s',
      [
        ['silent', 10],
        ['gone', 60],
      ],
      { AgentDisconnected: 30 },
    ],
    [
      'gets 30 s after Rollcall has been back for a minute',
      [
        ['unreachable', 20],
        ['dropped', 60],
        ['gone', 60],
      ],
      { AgentDisconnected: 109 },
    ],
    [
      'that Rollcall cannot reach is blindness, however long',
      [['unreachable', 900]],
      { AgentUnreachable: 30 },
    ],
    [
      'is blindness while the canary is silent, and alerts only well after',
      [
        ['gone', 60, false],
        ['gone', 60],
      ],
      { AgentUnreachable: 30, AgentDisconnected: 89 },
    ],
    [
      'is not blindness for one failed hop during a restart',
      [
        ['dropped', 50],
        ['unreachable', 5],
        ['dropped', 20],
      ],
      {},
    ],
    ['is blindness when replicas keep restarting', [['dropped', 900]], { AgentUnreachable: 120 }],
    [
      'that alerts goes on alerting when Rollcall restarts',
      [
        ['gone', 30],
        ['unreachable', 900],
      ],
      { AgentDisconnected: 20 },
    ],
  ])('%s', (_, spans, expected) => {
    expect(results(spans)).toEqual(expected);
  });
});
