import { expect, test } from 'vitest';
import { chainHash, GENESIS, toLine } from './chain.ts';
import { generateSigningKey, signHead } from './signed-head.ts';
import { verifyLog } from './verify.ts';

function logOf(...values) {
  let hash = GENESIS;
  return values.map((data, index) => {
    const text = JSON.stringify({ position: index + 1, org: 'a', data });
    hash = chainHash(hash, text);
    return toLine(text, hash);
  });
}

const lines = logOf('one', 'two', 'three', 'four');
const headAt = (position) =>
  signHead({ ...JSON.parse(lines[position - 1]), time: new Date(0) }, generateSigningKey());

test('a whole log verifies, also past an earlier head', async () => {
  const { position, hash } = headAt(4);
  expect(await verifyLog([...lines, ''], headAt(2))).toEqual({ position, hash });
});

test.each([
  ['edited', lines.with(2, lines[2].replace('three', 'tree')), 3],
  ['edited, with its hash made to fit', lines.with(1, logOf('one', 'too')[1]), 3],
  ['removed', lines.toSpliced(1, 1), 2],
  ['repeated', lines.toSpliced(1, 0, lines[1]), 3],
  ['reordered', [lines[0], lines[2], lines[1], lines[3]], 2],
  ['cut in the middle', lines.with(3, lines[3].slice(0, 40)), 4],
])('an event that was %s is named', async (_, damaged, position) => {
  await expect(verifyLog(damaged)).rejects.toMatchObject({ name: 'LogBroken', position });
});

test.each([
  ['cut short', lines.slice(0, 2)],
  ['rewritten', logOf('uno', 'two', 'three', 'four')],
])('a log that was %s shows only against a head', async (cause, forged) => {
  await verifyLog(forged);
  await expect(verifyLog(forged, headAt(4))).rejects.toThrow(cause);
});

test.each([{ position: 3 }, { org: 'b' }, { publicKey: 'AA==' }, { signature: '' }])(
  'a head with a changed %j is refused',
  async (change) => {
    await expect(verifyLog(lines, { ...headAt(4), ...change })).rejects.toThrow('signature');
  },
);
