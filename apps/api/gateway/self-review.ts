import type { IncomingMessage } from 'node:http';
import { RollcallError } from '#contract';
import type { GatewayRequest } from '#registry/connect';
import { type ReviewContext, discover, narrowReview } from '#registry/gateway';
import { lifetime } from '../stream.ts';
import { type Exchange, relay } from './relay.ts';

const MAX_REVIEW_BYTES = 64 * 1024;
const DISCOVERY_TIMEOUT_MS = 30_000;

async function readReview(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const body: AsyncIterable<Buffer> = request.iterator({ destroyOnReturn: false });
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_REVIEW_BYTES)
      throw new RollcallError('invalid_request', 'The review is over 64 KiB. Send a smaller one.');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Passes on `auth can-i` or `auth whoami`, with an answer that holds for this caller. */
export async function relaySelfReview(
  exchange: Exchange,
  apiRequest: GatewayRequest,
  caller: Omit<ReviewContext, 'discover'>,
  stopping: AbortSignal,
): Promise<void> {
  const { client, request, response } = exchange;
  const safeBody = await readReview(request);
  if (apiRequest.resource === 'selfsubjectreviews') return relay({ ...exchange, safeBody });
  const context: ReviewContext = {
    ...caller,
    discover: (group) =>
      discover(client, lifetime(response, stopping, DISCOVERY_TIMEOUT_MS), group),
  };
  relay({
    ...exchange,
    safeBody,
    edit: (answer) => narrowReview(context, apiRequest, safeBody, answer),
  });
}
