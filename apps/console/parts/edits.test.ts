import { expect, test } from 'vitest';
import { editsBetween, refuseConflicts } from './edits.ts';

test('edits hold what changed, with null for what is gone', () => {
  const before = { same: [1], list: [1], nested: { kept: 1, gone: 1 } };
  const after = { same: [1], list: [1, 2], nested: { kept: 1, constructor: 'new' } };
  expect(editsBetween(before, after)).toEqual({
    list: [1, 2],
    nested: { gone: null, constructor: 'new' },
  });
});

test('only an edit of a value that somebody else changed in another way is a conflict', () => {
  const seen = { users: ['ann', 'leaver'], labels: { env: 'dev', old: 'yes' } };
  const latest = { users: ['ann'], labels: { env: 'prod' } };
  const saving = (edits) => () => refuseConflicts(edits, seen, latest);
  expect(saving({ users: ['ann'], labels: { team: 'shop', old: null } })).not.toThrow();
  expect(saving({ users: ['ann', 'leaver', 'bob'] })).toThrow('changed this to ann meanwhile');
  expect(saving({ labels: { env: null } })).toThrow('changed this to prod meanwhile');
});
