import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSelector, selectorImplies } from './labels.ts';

test.each([
  ['tier=edge, env == dev', 'env=dev', true],
  ['env=dev', 'env in (dev,test),env!=prod,env', true],
  ['!env', 'env!=prod', true],
  ['gpus>4', 'gpus>3', true],
  ['', '', true],
  ['', 'env!=prod', false],
  ['env', 'env!=prod', false],
  ['env notin (prod)', 'env=dev', false],
  ['gpus>3,gpus<5', 'gpus=4', false],
])('that %j implies %j is %s', (narrow, wide, implies) => {
  expect(selectorImplies(narrow, wide)).toBe(implies);
});

test('a very long requirement is implied only by itself', () => {
  const long = `k in (${Array.from({ length: 300 }, (_, index) => index)})`;
  expect(selectorImplies(`tier=edge,${long}`, long)).toBe(true);
  expect(selectorImplies('k=1', long)).toBe(false);
});

test('one selector implies another exactly when no labels meet it alone', () => {
  const tests = ['', '=a', '=', '!=a', '!=2', ' in (a,2)', ' notin (a,b)', '>1', '>2', '<2', '<4'];
  const selector = fc
    .array(fc.constantFrom('!k', ...tests.map((test) => `k${test}`)), { maxLength: 3 })
    .map((parts) => parts.join());
  const values = ['', 'a', 'b', 'c', '0', '1', '2', '02', '3', '4', '5'];
  const all = [{}, ...values.map((k) => ({ k }))];
  fc.assert(
    fc.property(selector, selector, (narrow, wide) => {
      const expected = all.filter(parseSelector(narrow)).every(parseSelector(wide));
      expect(selectorImplies(narrow, wide)).toBe(expected);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
