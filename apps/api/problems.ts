import { type ServerResponse, STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler } from 'express';
import { type ErrorCode, MAX_BODY_BYTES, type Problem, RollcallError } from '#contract';
import { DatabaseUnavailable, type Logger } from '#runtime';

const statuses: Record<ErrorCode, number> = {
  invalid_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  duplicate_cluster: 409,
  different_cluster: 409,
  conflict: 409,
  position_gone: 410,
  stale_revision: 412,
  too_large: 413,
  kubeconfig_refused: 422,
  address_not_allowed: 422,
  cluster_unreachable: 422,
  credential_rejected: 422,
  rate_limited: 429,
  internal: 500,
  unavailable: 503,
};

/**
 * Turns any error into one that is safe to show. Express's own errors may quote the request, so
 * their text is never passed on.
 */
function toRollcallError(error: unknown, log: Logger): RollcallError {
  if (error instanceof RollcallError) return error;
  if (error instanceof DatabaseUnavailable) {
    return new RollcallError(
      'unavailable',
      'The database is not available. Try again; if this was a change, check first whether it was made.',
    );
  }
  if (error instanceof Error && error.name === 'AbortError') {
    return new RollcallError('unavailable', 'This process is stopping. Try again.');
  }
  const { status = 500 } = Object(error) as { status?: number };
  if (status === 413) {
    return new RollcallError(
      'too_large',
      `The body is over ${MAX_BODY_BYTES / 2 ** 20} MiB. Send less; of a kubeconfig, only one context.`,
    );
  }
  if (status < 500) {
    return new RollcallError(
      'invalid_request',
      'The path or the body cannot be decoded. Send both in UTF-8.',
    );
  }
  log.reportError('request', error);
  return new RollcallError(
    'internal',
    "The request met a fault in Rollcall. The server's log has the cause.",
  );
}

export function toProblem(error: unknown, log: Logger): Problem {
  const { code, message: detail, fields } = toRollcallError(error, log);
  const status = statuses[code];
  return { type: 'about:blank', title: STATUS_CODES[status] ?? '', status, code, detail, fields };
}

export function sendProblem(response: ServerResponse, problem: Problem): void {
  if (problem.status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
  if (problem.status === 429 || problem.status === 503) response.setHeader('Retry-After', '1');
  response.writeHead(problem.status, { 'Content-Type': 'application/problem+json' });
  response.end(JSON.stringify(problem));
}

export function answerWithProblem(log: Logger): ErrorRequestHandler {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Express counts the parameters.
  return (error, _request, response, _next) => {
    // A stream that fails is destroyed, so that its reader cannot mistake it for complete.
    if (response.headersSent || response.destroyed) return void response.destroy();
    sendProblem(response, toProblem(error, log));
  };
}
