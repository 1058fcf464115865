import { createParser } from 'eventsource-parser';
import type { z } from 'zod';
import {
  RollcallError,
  routes,
  type ErrorCode,
  type RollcallEvent,
  type watchQuerySchema,
} from '#contract';
import { pause, receive, asReply, type ClientOptions } from './transport.ts';

export interface WatchOptions extends z.input<typeof watchQuerySchema> {
  /** Ends the iteration, with no error. */
  signal?: AbortSignal;
  /** Called when the connection fails, before each new attempt. */
  onRetry?: (error: RollcallError) => void;
  /** Called whenever the server sends anything, even a keep-alive. */
  onAlive?: () => void;
  /**
   * Called with the number of conditions that read Unknown with no event, as in a cluster list's
   * `unrecorded`. It is called periodically and on each change.
   */
  onUnrecorded?: (count: number) => void;
}

const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 5000;
const retryableCodes: ErrorCode[] = ['unavailable', 'rate_limited', 'internal'];

/** Yields each event after a position once and in order, across any number of connections. */
export async function* followLog(
  client: ClientOptions,
  { signal, onRetry, onAlive, onUnrecorded, ...query }: WatchOptions & { after: number },
): AsyncGenerator<RollcallEvent> {
  let delay = FIRST_RETRY_MS;
  while (!signal?.aborted) {
    const messages: string[] = [];
    const parser = createParser({
      onEvent: ({ data }) => void (data && messages.push(data)),
      onComment(comment) {
        const [, count] = /^unrecorded (\d+)$/.exec(comment) ?? [];
        if (count) onUnrecorded?.(Number(count));
      },
    });
    const decoder = new TextDecoder();
    try {
      for await (const bytes of receive(client, routes.watchEvents, { query, signal })) {
        delay = FIRST_RETRY_MS;
        onAlive?.();
        parser.feed(decoder.decode(bytes, { stream: true }));
        for (const message of messages.splice(0)) {
          const event = asReply<RollcallEvent>(JSON.parse(message));
          query.after = event.position;
          yield event;
        }
      }
    } catch (error) {
      if (signal?.aborted) return;
      if (!(error instanceof RollcallError && retryableCodes.includes(error.code))) throw error;
      onRetry?.(error);
    }
    // Jitter spreads out the watchers that one restart cut off together.
    await pause(delay * (0.5 + Math.random() / 2), signal);
    delay = Math.min(2 * delay, MAX_RETRY_MS);
  }
}
