import type { ServerResponse } from 'node:http';
import type { Logger } from '#runtime';
import { toProblem } from '../problems.ts';

const reasons: Record<number, string> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  410: 'Expired',
  413: 'RequestEntityTooLarge',
  429: 'TooManyRequests',
  502: 'ServiceUnavailable',
  503: 'ServiceUnavailable',
};

/** An error as Kubernetes' clients read it. */
export const statusOf = (code: number, message: string): object => ({
  apiVersion: 'v1',
  kind: 'Status',
  metadata: {},
  status: 'Failure',
  message,
  reason: reasons[code] ?? 'InternalError',
  code,
});

export function sendStatus(response: ServerResponse, code: number, message: string): void {
  // A stream that fails is destroyed, so that its reader cannot mistake it for complete.
  if (response.headersSent || response.destroyed) return void response.destroy();
  if (code === 429) response.setHeader('Retry-After', '1');
  response.writeHead(code, { 'Content-Type': 'application/json' });
  response.end(JSON.stringify(statusOf(code, message)));
}

export function answerWithStatus(response: ServerResponse, error: unknown, log: Logger): void {
  if (response.headersSent || response.destroyed) return void response.destroy();
  const { status, detail } = toProblem(error, log);
  sendStatus(response, status, detail);
}
