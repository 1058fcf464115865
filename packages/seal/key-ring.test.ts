import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { KeyRing, SealBroken } from './key-ring.ts';

const [first, second] = [randomBytes(32), randomBytes(32)];
const ring = new KeyRing([first]);
const binding = { org: 'a', uid: 'b', generation: 1 };

test('a secret opens where it was sealed, and no two seals are alike', () => {
  const [one, other] = [ring.seal('sécret', binding), ring.seal('sécret', binding)];
  expect(ring.open(one, binding)).toBe('sécret');
  expect(one.ciphertext).not.toEqual(other.ciphertext);
  expect(() => ring.open({ ...one, wrappedKey: other.wrappedKey }, binding)).toThrow(SealBroken);
});

test.each([{ org: 'x' }, { uid: 'x' }, { generation: 2 }, { org: 'ab', uid: '' }])(
  'it does not open when moved to %j',
  (moved) => {
    expect(() => ring.open(ring.seal('s', binding), { ...binding, ...moved })).toThrow(SealBroken);
  },
);

test.each(['wrappedKey', 'ciphertext'])('a changed or shortened %s does not open', (part) => {
  const envelope = ring.seal('s', binding);
  const flipped = envelope[part].map((byte, index) => (index === 30 ? byte ^ 1 : byte));
  for (const damaged of [flipped, envelope[part].subarray(0, 5)]) {
    expect(() => ring.open({ ...envelope, [part]: damaged }, binding)).toThrow(SealBroken);
  }
});

test('rewrapping moves a secret to the first key', () => {
  const old = ring.seal('s', binding);
  const moved = new KeyRing([second, first]).rewrap(old, binding);
  expect(new KeyRing([second]).open(moved, binding)).toBe('s');
  expect(() => new KeyRing([second]).open(old, binding)).toThrow(ring.sealingId);
});

test("a key's id never changes, since stored rows name it", () => {
  expect(new KeyRing([Buffer.alloc(32, 1)]).sealingId).toBe('af6e71270ee7');
});
