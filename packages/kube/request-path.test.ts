import fc from 'fast-check';
import { expect, test } from 'vitest';
import { otherReadings, parseRequestPath } from './request-path.ts';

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

test('every name that Kubernetes allows an object is read back', () => {
  const unit = fc.oneof(
    fc.constantFrom(...'.;\\#? \n\0:'),
    fc.string({ unit: 'grapheme', minLength: 1, maxLength: 1 }),
  );
  const names = fc.string({ unit, minLength: 1 }).filter((name) => !/^\.\.?$|[/%]/.test(name));
  fc.assert(
    fc.property(names, (name) => {
      const path = `/apis/rbac.authorization.k8s.io/v1/clusterroles/${encodeURIComponent(name)}`;
      expect(parseRequestPath(path)).toMatchObject({ resource: 'clusterroles', name });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['/api/v1/pods', []],
  ['/api/v1/secrets;x', ['/api/v1/secrets']],
  ['/api/v1/%73ecrets', ['/api/v1/secrets']],
  ['/api/v1/pods/..\\secrets', ['/api/v1/secrets']],
  ['/api/v1/pods/a#\\..\\..\\secrets', ['/api/v1/pods/a', '/api/v1/secrets']],
])('a proxy could take %s for %j', (path, others) =>
  expect(otherReadings(path).map((other) => other.path)).toEqual(others),
);
