import { expect, test } from 'vitest';
import { parseRequestPath } from './request-path.ts';

test.each([
  ['/api/v1/namespaces/a/pods/p/exec', ['a', 'pods', 'p', 'exec']],
  ['/api/v1/watch/namespaces/a/secrets', ['a', 'secrets']],
  ['/api/v1/watch/secrets', [undefined, 'secrets']],
  ['/api/v1/proxy/namespaces/a/pods/p/x', ['a', 'pods', 'p', 'proxy']],
  ['/api/v1/namespaces/a', ['a', 'namespaces', 'a']],
  ['/api/v1/namespaces/a/finalize', ['a', 'namespaces', 'a', 'finalize']],
  ['/apis/apps/v1/namespaces/a/deployments/', ['a', 'deployments']],
  ['/api/v1/%6eamespaces/%61/%73ecrets', ['a', 'secrets']],
  ['/apis/apps/v1', []],
  ['/version', []],
])('%s addresses %j', (path, [namespace, resource, name, subresource]) => {
  const { path: _, group, ...parsed } = parseRequestPath(path);
  expect(parsed).toEqual({ namespace, resource, name, subresource });
});

test.each([
  '/a/../b',
  '/a/.',
  '/a/%2e%2e/b',
  '/a//b',
  '/a%2Fb',
  '/a%252fb',
  '/a/..;/b',
  '/a\\b',
  '/%',
  '/%00',
])('%s could be read in two ways, and is not read', (path) =>
  expect(parseRequestPath(path)).toBeUndefined(),
);
