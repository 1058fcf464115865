import { expect, test } from 'vitest';
import { emptyRoutingState, upgradeRoutingState } from './state.ts';

test('a state that was stored without a version keeps all that it holds, and gains one', () => {
  const released = { subscriptions: [], silences: [], incidents: { group: 2 }, blind: 3 };
  expect(upgradeRoutingState(released)).toEqual({ ...released, version: 1 });
});

test('a state from a later release is refused, and not misread', () => {
  const later = { ...emptyRoutingState(), version: 2 };
  expect(() => upgradeRoutingState(later)).toThrow('Upgrade this process.');
});
