import { expect, test } from 'vitest';
import { createSilenceMatcher } from './silence-matcher.ts';

test("a silence that was made under a scope does not follow its cluster's name out of that scope", () => {
  const silence = {
    cluster: 'eu',
    selector: '',
    scope: 'team=shop',
    from: '2026-01-01',
    until: '2027-01-01',
  };
  const until = (team) =>
    createSilenceMatcher([silence])(
      { name: 'eu', labels: { team } },
      'Ready',
      Date.parse('2026-06-01'),
    );
  expect([until('shop'), until('bank')]).toEqual([Date.parse('2027-01-01'), undefined]);
});
