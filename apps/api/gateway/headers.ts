import type { IncomingHttpHeaders } from 'node:http';
import { RollcallError } from '#contract';
import { type ClusterPool, locationWithin } from '#kube';
import { NO_IMPERSONATION } from '#registry/gateway';

type Headers = Record<string, string | string[]>;

const BOTH_WAYS = [
  'content-type',
  'content-length',
  'content-encoding',
  'x-stream-protocol-version',
  'sec-websocket-extensions',
];

/** Headers that restrict what a request does. Dropping one would make the request do more. */
const CONDITIONAL_HEADERS = [
  'if-match',
  'if-none-match',
  'if-modified-since',
  'if-unmodified-since',
  'if-range',
  'range',
  'idempotency-key',
];

/**
 * Headers that can be neither dropped nor forwarded, since either could make a request do more than
 * it should.
 */
const UNSUPPORTED_HEADERS = /^(impersonate-|x-http-method|x-method-override$)/;

/**
 * Headers forwarded to the cluster. accept-encoding is left out so that replies come uncompressed,
 * and a credential in them can be masked.
 */
const TO_CLUSTER = [
  ...BOTH_WAYS,
  ...CONDITIONAL_HEADERS,
  'accept',
  'user-agent',
  'kubectl-command',
  'kubectl-session',
  'sec-websocket-key',
  'sec-websocket-version',
];

const TO_CALLER = [
  ...BOTH_WAYS,
  'content-range',
  'etag',
  'last-modified',
  'location',
  'retry-after',
  'warning',
  'audit-id',
  'x-accepted-stream-protocol-versions',
  'sec-websocket-accept',
  'sec-websocket-protocol',
];

/**
 * Headers that stop a page from a pod running or loading anything, since it shares its origin with
 * the console.
 */
export const SANDBOX = {
  'content-security-policy': "sandbox; default-src 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

function allowed(names: string[], headers: IncomingHttpHeaders): Headers {
  const passed: Headers = {};
  for (const name of names) {
    const value = headers[name];
    if (value !== undefined) passed[name] = value;
  }
  return passed;
}

/** Throws `forbidden` for a header that asks for impersonation or overrides the method. */
export function refuseUnsupportedHeaders(headers: IncomingHttpHeaders): void {
  const name = Object.keys(headers).find((one) => UNSUPPORTED_HEADERS.test(one));
  if (name === undefined) return;
  throw new RollcallError(
    'forbidden',
    name.startsWith('impersonate-')
      ? NO_IMPERSONATION
      : 'A header may not override the method. Send the method that you mean.',
  );
}

export function headersForCluster(headers: IncomingHttpHeaders): Headers {
  const passed = allowed(TO_CLUSTER, headers);
  // Browsers send their token as one of the protocols.
  const protocols = headers['sec-websocket-protocol']
    ?.split(',')
    .filter((name) => !name.includes('bearer.authorization'));
  if (protocols?.length) passed['sec-websocket-protocol'] = protocols.join();
  return passed;
}

export function headersForCaller(headers: IncomingHttpHeaders, token: string | undefined): Headers {
  const passed = allowed(TO_CALLER, headers);
  for (const [name, value] of Object.entries(passed)) {
    if (token && String(value).includes(token)) delete passed[name];
  }
  return passed;
}

/**
 * Moves a Location under the gateway's prefix. Undefined for one that leads to another host, where
 * kubectl would follow it with the caller's token.
 */
export function locationForCaller(
  location: string,
  pool: ClusterPool,
  target: string,
  prefix: string,
): string | undefined {
  const path = locationWithin(pool, target, location);
  return path === undefined ? undefined : prefix + path;
}
