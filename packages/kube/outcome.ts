import { STATUS_CODES } from 'node:http';
import { AddressNotAllowed, HandshakeFailed, ProxyRefused } from '#outbound';
import { cleanText } from './clean-text.ts';
import type { Connection } from './connection.ts';

export type FailureReason =
  | 'ConnectionRefused'
  | 'ConnectionReset'
  | 'Timeout'
  | 'NameNotResolved'
  | 'TLSError'
  | 'Unauthorized'
  | 'Forbidden'
  | 'ControlPlaneUnhealthy'
  | 'UnexpectedResponse'
  | 'AddressNotAllowed'
  | 'CredentialUnavailable'
  | 'Throttled'
  | 'AgentNotJoined'
  | 'AgentDisconnected';

/**
 * Why no agent answered. `gone` has no tunnel, and `silent` has one that gives no answer. The others
 * are Rollcall's own: it has `dropped` the tunnel in a restart, or its replicas are `unreachable`.
 */
export type Absence = 'gone' | 'silent' | 'dropped' | 'unreachable';

/** `LocalFault` is a fault on Rollcall's side, which says nothing about the cluster. */
export interface Failure {
  reason: FailureReason | 'LocalFault';
  message: string;
  /** Of `AgentDisconnected`. */
  absence?: Absence;
}

export type Outcome<T = object> = ({ reason: 'Healthy'; message: '' } & T) | Failure;

export const HEALTHY = Object.freeze({ reason: 'Healthy', message: '' });
export const MAX_MESSAGE_LENGTH = 500;

/** Carries a failure, whose message is already safe, through code that can only throw. */
export class FailureError extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/** The error codes of a process that has run out of files, memory or the like. */
export const OUT_OF_RESOURCES = /^E(MFILE|NFILE|NOMEM|NOBUFS|AGAIN|BUSY)$/;

const CAUSES: [codes: RegExp, reason: Failure['reason'], says: string][] = [
  [/^ECONNREFUSED$/, 'ConnectionRefused', 'The connection was refused'],
  [/^E(HOSTUNREACH|HOSTDOWN|NETUNREACH)$/, 'ConnectionRefused', 'There is no route to the server'],
  [/^(ECONNRESET|ECONNABORTED|EPIPE|UND_ERR_SOCKET)$/, 'ConnectionReset', 'The connection was cut'],
  [/^ETIMEDOUT$/, 'Timeout', 'The connection timed out'],
  [/^(ENOTFOUND|ENODATA|EAI_FAIL)$/, 'NameNotResolved', 'The host name has no address'],
  [/^(ERR_SSL_|ERR_TLS_|EPROTO$)/, 'TLSError', 'TLS failed'],
  [/^EAI_/, 'LocalFault', "The registry's DNS gave no answer"],
  [/^ENETDOWN$/, 'LocalFault', "The registry's network is down"],
  [OUT_OF_RESOURCES, 'LocalFault', 'The registry is out of resources'],
  [/^E(ADDRNOTAVAIL|ADDRINUSE|AFNOSUPPORT|ACCES|PERM)$/, 'LocalFault', 'The registry cannot dial'],
];

/** The code of a system error, such as EMFILE, or else ''. */
export const codeOf = (error: unknown): string =>
  error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : '';

function explain(error: Error): Failure {
  const { message } = error;
  if (error instanceof HandshakeFailed) return { reason: 'TLSError', message };
  if (error instanceof ProxyRefused) return { reason: 'ConnectionRefused', message };
  const code = codeOf(error) || error.name;
  const [, reason = 'UnexpectedResponse', says = 'The answer could not be read'] =
    CAUSES.find(([codes]) => codes.test(code)) ?? [];
  return { reason, message: `${says} (${code})` };
}

export function failureOfError(error: unknown, connection: Connection): Failure {
  if (error instanceof FailureError) return error.failure;
  if (error instanceof AddressNotAllowed) {
    return { reason: 'AddressNotAllowed', message: error.message };
  }
  const { reason, message } = explain(error instanceof Error ? error : new Error());
  return { reason, message: cleanText(message, connection, MAX_MESSAGE_LENGTH) };
}

/** Describes an unwanted answer and never quotes it: a body can echo the credential in any form. */
export function failureOfReply(path: string, reply: { status: number; body: string }): Failure {
  const { status, body } = reply;
  const answered = `${path} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  if (status === 401) {
    return { reason: 'Unauthorized', message: `${answered}: the credential was not accepted` };
  }
  if (status === 403) {
    return { reason: 'Forbidden', message: `${answered}: the credential may not do this` };
  }
  if (status === 429) return { reason: 'Throttled', message: answered };
  let detail = '';
  if (status >= 300 && status < 400) detail = ', and redirects are not followed';
  else if (/^\s*</.test(body)) detail = ' with an HTML page, not as a Kubernetes API server does';
  else if (status < 300) detail = ', but not as a Kubernetes API server does';
  return { reason: 'UnexpectedResponse', message: answered + detail };
}
