import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createOrgLimiters } from '#registry/store';
import { withOrgLimits } from './org-limits.ts';

/** Handlers that never answer, until the test rejects one of their calls. */
function hanging(names) {
  const started = [];
  const handle = ({ org }) => new Promise((_resolve, reject) => started.push({ org, reject }));
  const plain = Object.fromEntries(names.map((name) => [name, handle]));
  return { started, handlers: withOrgLimits({ limiters: createOrgLimiters() }, plain) };
}

test.each(['Alerts', 'Heartbeats', 'Silences', 'Sources', 'Subscriptions', 'Syncs', 'Tokens'])(
  "an org runs three lists of %s at once, and the rest delay no other org's",
  async (what) => {
    const { started, handlers } = hanging([`list${what}`]);
    for (const org of 'aaaaab') void handlers[`list${what}`]({ org });
    await nextTurn();
    expect(started.map(({ org }) => org).join('')).toBe('aaab');
  },
);

test('an org with 2,000 calls to its clusters is refused until one ends, and no other is', async () => {
  const names = ['getClusterStatus', 'refreshCluster', 'registerCluster'];
  const { started, handlers } = hanging(names);
  const [first] = Array.from({ length: 2000 }, () => handlers.getClusterStatus({ org: 'a' }));
  for (const name of names)
    await expect(handlers[name]({ org: 'a' })).rejects.toMatchObject({ code: 'rate_limited' });

  void handlers.getClusterStatus({ org: 'b' });
  started[0].reject(new Error('Timeout'));
  await expect(first).rejects.toThrow('Timeout');
  void handlers.registerCluster({ org: 'a' });
  expect(started.slice(2000).map(({ org }) => org)).toEqual(['b', 'a']);
});
