import { expect, test } from 'vitest';
import { eventTypes } from '#contract';
import { projections } from './open.ts';

test('every event type is read by one projection, or is known to change no state', () => {
  const recordsOnly = ['BackupRestored', 'ClusterAccessed'];
  const declared = projections.flatMap(({ events }) => events);
  expect([...declared, ...recordsOnly].sort()).toEqual([...eventTypes].sort());
});
