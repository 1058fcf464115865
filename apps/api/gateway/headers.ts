import type { IncomingHttpHeaders } from 'node:http';

type Headers = Record<string, string | string[]>;

const BOTH_WAYS = [
  'content-type',
  'content-length',
  'content-encoding',
  'x-stream-protocol-version',
  'sec-websocket-extensions',
];

/** Without accept-encoding, replies come uncompressed, so a credential in them can be masked. */
const TO_CLUSTER = [
  ...BOTH_WAYS,
  'accept',
  'user-agent',
  'if-none-match',
  'if-modified-since',
  'range',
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
  'retry-after',
  'warning',
  'audit-id',
  'x-accepted-stream-protocol-versions',
  'sec-websocket-accept',
  'sec-websocket-protocol',
];

/** A page from a pod shares its origin with the console, so it may run and load nothing. */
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
