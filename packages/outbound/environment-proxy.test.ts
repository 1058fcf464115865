import { expect, test } from 'vitest';
import { environmentProxy } from './environment-proxy.ts';

const proxy = 'http://proxy.test:3128';

test.each([
  ['https://api.test', { HTTPS_PROXY: proxy }, proxy],
  ['https://api.test', { https_proxy: 'proxy.test:3128' }, proxy],
  ['https://api.test', { HTTP_PROXY: proxy }, undefined],
  ['https://api.test', { HTTPS_PROXY: proxy, NO_PROXY: 'other.test, api.test' }, undefined],
  ['https://10.0.0.7:6443', { HTTPS_PROXY: proxy, no_proxy: '10.0.0.0/8' }, undefined],
  ['https://localhost:6443', { HTTPS_PROXY: proxy }, undefined],
  ['https://[::1]:6443', { HTTPS_PROXY: proxy }, undefined],
])('%s with %j goes through %s', (server, env, expected) => {
  expect(environmentProxy(server, env)).toBe(expected);
});

test('a proxy that is no URL is refused without its password', () => {
  expect(() => environmentProxy('https://api.test', { HTTPS_PROXY: 'me:hunter2@a b' })).toThrow(
    /^HTTPS_PROXY must be a URL, such as [^@]*$/,
  );
});
