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
  | 'CredentialUnavailable';

/** `LocalFault` is trouble on this side, which says nothing about the cluster. */
export interface Failure {
  reason: FailureReason | 'LocalFault';
  message: string;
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

const CAUSES: [codes: RegExp, reason: Failure['reason'], says: string][] = [
  [/^ECONNREFUSED$/, 'ConnectionRefused', 'The connection was refused'],
  [/^E(HOST|NET)(UNREACH|DOWN)$/, 'ConnectionRefused', 'There is no route to the server'],
  [/^(ECONNRESET|ECONNABORTED|EPIPE|UND_ERR_SOCKET)$/, 'ConnectionReset', 'The connection was cut'],
  [/^ETIMEDOUT$/, 'Timeout', 'The connection timed out'],
  [/^(ENOTFOUND|ENODATA|EAI_FAIL)$/, 'NameNotResolved', 'The host name has no address'],
  [/^(ERR_SSL_|ERR_TLS_|EPROTO$)/, 'TLSError', 'TLS failed'],
  [/^EAI_/, 'LocalFault', "The registry's DNS gave no answer"],
  [/^E(MFILE|NFILE|NOMEM|NOBUFS|AGAIN)$/, 'LocalFault', 'The registry is out of resources'],
  [/^E(ADDRNOTAVAIL|ADDRINUSE|AFNOSUPPORT|ACCES|PERM)$/, 'LocalFault', 'The registry cannot dial'],
];

function explain(error: Error): Failure {
  const { message } = error;
  if (error instanceof HandshakeFailed) return { reason: 'TLSError', message };
  if (error instanceof ProxyRefused) return { reason: 'ConnectionRefused', message };
  const code = 'code' in error && typeof error.code === 'string' ? error.code : error.name;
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
  let detail = '';
  if (status >= 300 && status < 400) detail = ', and redirects are not followed';
  else if (/^\s*</.test(body)) detail = ' with an HTML page, not as a Kubernetes API server does';
  else if (status < 300) detail = ', but not as a Kubernetes API server does';
  return { reason: 'UnexpectedResponse', message: answered + detail };
}
