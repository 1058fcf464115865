import { STATUS_CODES } from 'node:http';
import { codeOf, printable } from '#kube/core';
import { ANY_ADDRESS, HandshakeFailed, openSocket } from '#outbound';
import {
  type AgentHello,
  helloHeaders,
  requestWebSocket,
  UpgradeRefused,
  type WebSocket,
} from '#tunnel';
import { messageOf } from './log.ts';
import type { Settings } from './settings.ts';

const TIMEOUT_MS = 15_000;
const MAX_CAUSE_LENGTH = 500;

export async function connectToRollcall(
  { url, token, route }: Settings,
  hello: AgentHello,
): Promise<WebSocket> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const headers = {
    ...helloHeaders(hello),
    authorization: `Bearer ${token}`,
    'user-agent': `rollcall-agent/${hello.version}`,
  };
  const connection = await openSocket(ANY_ADDRESS, route, url, { signal });
  return requestWebSocket(connection, url, headers, signal);
}

function detailIn(body: string): string | undefined {
  try {
    const { detail } = JSON.parse(body) as { detail?: unknown };
    return typeof detail === 'string' ? detail : undefined;
  } catch {
    return undefined;
  }
}

function explainRefusal({ status, body }: UpgradeRefused): string {
  const detail = detailIn(body);
  if (detail) return `Rollcall refused the agent (${status}): ${detail}`;
  const answered = `ROLLCALL_URL answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  if (status >= 500) return `${answered}. Rollcall is probably down or restarting.`;
  if (status >= 300 && status < 400)
    return `${answered}, and redirects are not followed. Set it to the final address.`;
  return `${answered}, not as Rollcall does. Check it, and that proxies on the way pass WebSockets.`;
}

function explain(error: unknown): string {
  if (error instanceof UpgradeRefused) return explainRefusal(error);
  if (error instanceof HandshakeFailed)
    return `${error.message}. If Rollcall has a private CA, name it in ROLLCALL_CA_FILE.`;
  if (error instanceof Error && error.name === 'TimeoutError')
    return `No answer from Rollcall within ${TIMEOUT_MS / 1000} s. Check HTTPS_PROXY and the firewall.`;
  return messageOf(error) || codeOf(error);
}

/** Why a connection to Rollcall failed, in one line. An answer may quote the token. */
export const explainFailure = (error: unknown, token: string): string =>
  printable(explain(error).replaceAll(token, '[redacted]'), MAX_CAUSE_LENGTH);
