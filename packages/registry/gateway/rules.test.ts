import { describe, expect, test } from 'vitest';
import { parseRequestPath } from '#kube';
import { principalOf } from '../access/principal.ts';
import { unlimited } from '../access/rights.ts';
import { checkRequest } from './rules.ts';

const PODS = '/api/v1/namespaces/shop/pods';
const ACCESS_REVIEW = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';

/** Returns a function that sends a request such as "GET /version", and says what became of it. */
const given =
  ({ gateway = 'write', selector = '', namespaces = [] }) =>
  (line) => {
    const [verb, path] = line.split(' ');
    const upgrade = verb === 'UPGRADE';
    const request = { ...parseRequestPath(path), method: upgrade ? 'GET' : verb, upgrade };
    try {
      checkRequest(
        principalOf({}, { ...unlimited('viewer', gateway), selector }),
        { name: 'prod', labels: { env: 'prod' }, namespaces },
        request,
      );
      return 'passed';
    } catch (error) {
      return `${error.code}: ${error.message}`;
    }
  };

describe('given a read token', () => {
  const send = given({ gateway: 'read' });

  test.each([
    `GET ${PODS}`,
    `HEAD ${PODS}`,
    `GET ${PODS}/p/log`,
    'GET /version',
    'GET /readyz',
    `POST ${ACCESS_REVIEW}`,
  ])('when it sends %s, then that is passed on', (line) => expect(send(line)).toBe('passed'));

  test.each([
    ...['POST', 'PUT', 'PATCH', 'DELETE', 'UPGRADE'].map((verb) => `${verb} ${PODS}`),
    ...['secrets', 'watch/secrets', 'namespaces/shop/%73ecrets/s'].map(
      (rest) => `GET /api/v1/${rest}`,
    ),
    ...['exec', 'attach', 'portforward', 'proxy/x'].map((rest) => `GET ${PODS}/p/${rest}`),
    'GET /logs/',
  ])('when it sends %s, then that is refused', (line) => {
    expect(send(line)).toMatch(/^forbidden: .* gateway write/);
  });
});

describe('given a write token and a cluster that is bounded to one namespace', () => {
  const send = given({ namespaces: ['shop'] });

  test.each([
    `POST ${PODS}`,
    'GET /api/v1/watch/namespaces/shop/pods',
    'GET /api/v1/namespaces/shop',
    'GET /apis/apps/v1',
    `POST ${ACCESS_REVIEW}`,
  ])('when it sends %s, then that is passed on', (line) => expect(send(line)).toBe('passed'));

  test.each([
    'GET /api/v1/namespaces/bank/pods',
    'GET /api/v1/namespaces/%62ank/pods',
    'GET /api/v1/pods',
    'GET /api/v1/watch/namespaces/bank/pods',
    'GET /api/v1/watch/pods',
    'GET /api/v1/proxy/namespaces/bank/pods/p',
    'GET /api/v1/namespaces',
    'GET /api/v1/nodes/n/proxy/namespaces/shop',
    'GET /apis/namespaces/shop/pods',
    'GET /logs/',
    'GET /metrics',
    'DELETE /api/v1/namespaces/shop',
  ])('when it sends %s, then that is refused', (line) => {
    expect(send(line)).toMatch(/^forbidden: prod is bounded to the namespaces shop/);
  });
});

test.each([
  ['no gateway access', { gateway: 'none' }, /^forbidden: This token may not use the gateway/],
  [
    'a selector that the cluster misses',
    { selector: 'env=dev' },
    /^forbidden: .* only clusters with env=dev/,
  ],
  ['a selector that the cluster meets', { selector: 'env=prod' }, /^passed$/],
])('given a token with %s, when it reads pods, then that decides', (_, token, outcome) => {
  expect(given(token)(`GET ${PODS}`)).toMatch(outcome);
});
