import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { isIdentity } from '#tunnel';
import type { ApiServer } from './api-server.ts';

const KUBE_SYSTEM = '/api/v1/namespaces/kube-system';
const TIMEOUT_MS = 5000;

/**
 * The UID of kube-system, or null if the agent may not read it.
 * @throws if the API server gives no answer, or another one
 */
export async function readIdentity(api: ApiServer): Promise<string | null> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const socket = await api.dial(signal);
  try {
    const { token } = await api.connection();
    const sent = request({
      path: api.basePath + KUBE_SYSTEM,
      headers: {
        host: api.server.host,
        'user-agent': 'rollcall',
        ...(token && { authorization: `Bearer ${token}` }),
      },
      createConnection: () => socket,
      signal,
    });
    const [reply] = (await once(sent.end(), 'response')) as [IncomingMessage];
    const { statusCode: status } = reply;
    if (status === 401) api.doubtCredential();
    if (status === 403 || status === 404) return null;
    if (status !== 200) throw new UnexpectedAnswer(`${KUBE_SYSTEM} answered ${status}`);
    const { metadata } = Object(await json(reply)) as { metadata?: { uid?: unknown } };
    if (typeof metadata?.uid === 'string' && isIdentity(metadata.uid)) return metadata.uid;
    throw new UnexpectedAnswer(`${KUBE_SYSTEM} answered with no UID`);
  } finally {
    socket.destroy();
  }
}

class UnexpectedAnswer extends Error {}

export function explainIdentityError(api: ApiServer, error: unknown): string {
  if (error instanceof UnexpectedAnswer) return error.message;
  const late = error instanceof Error && /^(Abort|Timeout)Error$/.test(error.name);
  return late ? `No answer within ${TIMEOUT_MS} ms` : api.failureOf(error).message;
}
