import { once } from 'node:events';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import { defer } from './cleanup.ts';

export interface WatchOptions {
  token?: string;
  headers?: Record<string, string>;
}

/**
 * Opens a stream of server-sent events. `events` (each `data`, parsed) and `ids` grow as they
 * arrive, so wait on them with `expect.poll`. A refusal has its problem in `body`.
 */
export async function openWatch(url: string, { token, headers }: WatchOptions) {
  const request = get(url, {
    agent: false,
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  const [response] = await once(request, 'response');
  request.on('error', () => {}); // A broken stream shows as `ended`.
  const ended = new Promise((resolve) => response.on('close', resolve));

  const watch = {
    status: response.statusCode,
    headers: response.headers,
    body: response.statusCode === 200 ? undefined : JSON.parse(await text(response)),
    events: [],
    ids: [],
    /** Resolves when either side has closed the stream. */
    ended,
    async close() {
      request.destroy();
      await ended;
    },
  };
  const parser = createParser({
    onEvent({ id, data }) {
      watch.ids.push(id);
      watch.events.push(JSON.parse(data));
    },
  });
  response.setEncoding('utf8').on('data', (chunk) => parser.feed(chunk));
  defer(watch.close);
  return watch;
}
