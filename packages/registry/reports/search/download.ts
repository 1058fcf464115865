import type { Dispatcher } from 'undici';
import { z } from 'zod';
import {
  cleanText,
  Deadline,
  type Failure,
  FailureError,
  failureOfError,
  failureOfReply,
  MAX_MESSAGE_LENGTH,
  parseJson,
  SecretMask,
  secretToMask,
} from '#kube';
import type { PooledClient } from '../../connect/pooled-client.ts';
import type { Lease } from './reply-budget.ts';

const MAX_REPLY_BYTES = 32 * 2 ** 20;

export interface Download {
  status: number;
  body: Buffer;
}

export class ReplyTooLarge extends FailureError {
  constructor() {
    const message = `A reply is over ${MAX_REPLY_BYTES / 2 ** 20} MiB. Search one namespace, or by labels`;
    super({ reason: 'UnexpectedResponse', message });
  }
}

interface Options {
  accept: string;
  /** The time that the reply waits for its lease does not count. */
  timeoutMs: number;
  lease: Lease;
  /** Whether to keep the connection for a search that may follow. */
  keep: boolean;
  signal: AbortSignal;
}

/** Sends a GET, and again if its connection was reset, since a balancer may have forgotten it. */
function request(
  { pool, headers, connection }: PooledClient,
  target: string,
  { accept, keep, signal }: Options,
): Promise<Dispatcher.ResponseData> {
  const options = {
    method: 'GET',
    path: pool.basePath + target,
    headers: { ...headers, accept, 'user-agent': 'rollcall' },
    signal,
  };
  const choose = (): Dispatcher => (keep ? pool.kept : pool.fresh);
  const first = choose();
  return first.request(options).catch((error: unknown) => {
    if (failureOfError(error, connection).reason !== 'ConnectionReset') throw error;
    pool.onReset(first);
    return choose().request(options);
  });
}

async function receive(
  client: PooledClient,
  target: string,
  options: Options,
  deadline: Deadline,
): Promise<Download> {
  const { timeoutMs, lease, signal } = options;
  let due = performance.now() + timeoutMs;
  const { statusCode: status, body } = await request(client, target, options);
  const mask = new SecretMask(secretToMask(client.connection.token, status));
  const chunks: Buffer[] = [];
  let size = 0;
  const stream: AsyncIterable<Buffer> = body;
  for await (const chunk of stream) {
    if ((size += chunk.length) > MAX_REPLY_BYTES) throw new ReplyTooLarge();
    chunks.push(mask.push(chunk));
    const turn = lease.add(chunk.length);
    if (!turn) continue;
    const left = due - performance.now();
    deadline.cancel();
    await turn;
    signal.throwIfAborted();
    due = performance.now() + left;
    deadline.set(left);
  }
  lease.complete();
  return { status, body: Buffer.concat([...chunks, mask.end()]) };
}

/**
 * GETs a path and query from a cluster, with the cluster's token masked in the reply.
 * @throws FailureError if no whole reply comes
 */
export async function download(
  client: PooledClient,
  target: string,
  options: Options,
): Promise<Download> {
  options.signal.throwIfAborted();
  const controller = new AbortController();
  const { signal } = controller;
  const stop = (): void => controller.abort();
  const deadline = new Deadline(options.timeoutMs, 'answer', (failure) =>
    controller.abort(new FailureError(failure)),
  );
  options.signal.addEventListener('abort', stop);
  try {
    const reply = await new Promise<Download>((resolve, reject) => {
      // undici notices an abort only once it has a connection.
      signal.addEventListener('abort', () => reject(signal.reason as Error));
      receive(client, target, { ...options, signal }, deadline).then(resolve, reject);
    });
    if (reply.status === 401) client.refused();
    return reply;
  } catch (error) {
    if (error instanceof FailureError) throw error;
    throw new FailureError(failureOfError(error, client.connection));
  } finally {
    deadline.cancel();
    options.signal.removeEventListener('abort', stop);
  }
}

const statusSchema = z.object({ kind: z.literal('Status'), message: z.string() });

/** Describes an unwanted reply. Kubernetes' own message names the missing right or the wrong field. */
export function failureOf({ connection }: PooledClient, path: string, reply: Download): Failure {
  const [status, body] = [reply.status, reply.body.toString()];
  const failure = failureOfReply(path, { status, body });
  const said = status !== 401 && parseJson(statusSchema, body)?.message;
  return said ? { ...failure, message: cleanText(said, connection, MAX_MESSAGE_LENGTH) } : failure;
}
