import { expect, test, vi } from 'vitest';
import { ReplyCache } from './reply-cache.ts';

const list = (version, items) =>
  [`{"metadata":{"resourceVersion":"${version}"},`, `"items":${items}}`].map((text) =>
    Buffer.from(text),
  );

test('a list is reduced again when anything but its resourceVersion changes, or a look left it out', () => {
  const cache = new ReplyCache();
  const reduce = vi.fn(() => [reduce.mock.calls.length]);
  function look(path, body) {
    cache.startLook();
    return cache.get(path, body, reduce)[0];
  }
  expect(look('/a', list(1, '[1]'))).toBe(1);
  expect(look('/a', list(22, '[1]'))).toBe(1);
  expect(look('/a', list(22, '[2]'))).toBe(2);
  expect(look('/b', list(22, '[2]'))).toBe(3);
  expect(look('/a', list(22, '[2]'))).toBe(4);
});
