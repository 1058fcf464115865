import { expect, test } from 'vitest';
import { parseSelector } from './labels.ts';

const labels = { env: 'prod', 'example.com/tier': 'a', empty: '', size: '12' };

test.each([
  ['', true],
  ['env=prod', true],
  [' env == prod , size ', true],
  ['env!=prod', false],
  ['absent!=x', true],
  ['empty=', true],
  ['absent=', false],
  ['example.com/tier in (a, b),env notin (dev,test)', true],
  ['absent in (a)', false],
  ['absent notin (a)', true],
  ['!absent', true],
  ['!empty', false],
  ['constructor', false],
  ['size>9,size<13', true],
  ['env>1', false],
])('the selector %j gives %s', (selector, expected) => {
  expect(parseSelector(selector)(labels)).toBe(expected);
});

test.each(['a b', 'a=b,', 'a in b', 'a in (b', 'a=b c', '=a', 'a in (b c)', '!a=b', 'a>b'])(
  'the selector %j is refused',
  (selector) => {
    expect(() => parseSelector(selector)).toThrow('label selector');
  },
);
