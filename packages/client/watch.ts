import { createParser } from 'eventsource-parser';
import type { z } from 'zod';
import { type RollcallError, routes, type RollcallEvent, type watchQuerySchema } from '#contract';
import { isTransient, pause, receive, asReply, type ClientOptions } from './transport.ts';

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
/** The server writes at once, so a connection that is silent for this long is being buffered. */
const FIRST_BYTES_MS = 3000;
const LONG_POLL = { Prefer: 'wait=10' };

/**
 * Yields each event after a position once and in order, across any number of connections. Behind a
 * proxy that holds streams back, it asks the server to end each connection as soon as it has events.
 */
export async function* followLog(
  client: ClientOptions,
  { signal, onRetry, onAlive, onUnrecorded, ...query }: WatchOptions & { after: number },
): AsyncGenerator<RollcallEvent> {
  let delay = FIRST_RETRY_MS;
  let isBuffered = false;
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
    const connection = new AbortController();
    const close = (): void => connection.abort();
    signal?.addEventListener('abort', close);
    const firstBytes = isBuffered ? undefined : setTimeout(close, FIRST_BYTES_MS);
    const request = { query, headers: isBuffered ? LONG_POLL : {}, signal: connection.signal };
    try {
      for await (const bytes of receive(client, routes.watchEvents, request)) {
        clearTimeout(firstBytes);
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
      if (!isTransient(error)) throw error;
      isBuffered = connection.signal.aborted;
      if (!isBuffered) onRetry?.(error);
    } finally {
      clearTimeout(firstBytes);
      signal?.removeEventListener('abort', close);
    }
    // Jitter spreads out the watchers that one restart cut off together.
    await pause(delay * (0.5 + Math.random() / 2), signal);
    delay = Math.min(2 * delay, MAX_RETRY_MS);
  }
}
