import type { Request, Response } from 'express';
import { parseInput, positionSchema, routes, type logRoutes } from '#contract';
import { exportLog, listEvents, openWatch, signedHead, type Watch } from '#registry/audit';
import type { ApiContext } from './context.ts';
import type { Handlers } from './mount-routes.ts';
import type { Replies, Stream } from './replies.ts';
import { lifetime } from './stream.ts';

const KEEP_ALIVE_MS = 15_000;

/** How long a long poll may wait, by `Prefer: wait=SECONDS` (RFC 7240). Undefined for a stream. */
function longPollMs(request: Request): number | undefined {
  const [, seconds] = /\bwait=(\d+)/i.exec(request.get('Prefer') ?? '') ?? [];
  return seconds ? 1000 * Math.max(1, Number(seconds)) : undefined;
}

async function* firstOf<Item>(items: AsyncIterable<Item>): AsyncGenerator<Item> {
  for await (const item of items) {
    yield item;
    return;
  }
}

async function sendEvents(
  response: Response,
  stream: Stream,
  pages: Watch['pages'],
  preamble: string,
  status: { comment(): string; onChange(listener: () => void): () => void },
  signal: AbortSignal,
): Promise<void> {
  response.writeHead(200, { 'Content-Type': routes.watchEvents.stream, 'X-Accel-Buffering': 'no' });
  response.write(preamble + status.comment());
  const sendStatus = (): void => stream.offer(status.comment());
  const keepAlive = setInterval(sendStatus, KEEP_ALIVE_MS);
  const stopListening = status.onChange(sendStatus);
  try {
    for await (const entries of pages) {
      await stream.send(
        entries.map(({ position, line }) => `id: ${position}\ndata: ${line}\n\n`).join(''),
      );
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    clearInterval(keepAlive);
    stopListening();
  }
  response.end();
}

export const logHandlers = (
  { registry, recheck, stopping }: ApiContext,
  replies: Replies,
): Handlers<typeof logRoutes> => ({
  /** Events go out as the text that was hashed, so they are not parsed and written again. */
  async listEvents({ org, query, response }) {
    const { entries, next } = await listEvents(registry, org, query);
    const events = entries.map((entry) => entry.line).join();
    return replies.send(
      org,
      response,
      `{"events":[${events}]${next === undefined ? '' : `,"next":${next}`}}`,
    );
  },

  async watchEvents({ principal, org, query, request, response }) {
    // A browser reconnects to the same URL, so its header is newer than `after`.
    const lastEventId = request.get('Last-Event-ID');
    const after = lastEventId
      ? parseInput(positionSchema, lastEventId, 'Last-Event-ID')
      : query.after;
    const stream = replies.open(org, response);
    const expiresInMs = (principal.expires?.getTime() ?? Infinity) - registry.clock.now();
    const waitMs = longPollMs(request);
    const signal = lifetime(response, stopping, Math.min(expiresInMs, waitMs ?? Infinity));
    const reauthenticate = () => recheck(request);
    const watch = await openWatch(registry, org, reauthenticate, { ...query, after }, signal);
    // Without an id, a browser that reconnects before its first event would start from now again.
    await sendEvents(
      response,
      stream,
      waitMs ? firstOf(watch.pages) : watch.pages,
      after === undefined ? `id: ${watch.start}\n\n` : '',
      {
        comment: () => `: unrecorded ${registry.unrecorded.count(org)}\n\n`,
        onChange: (listener) => registry.unrecorded.onChange(org, listener),
      },
      signal,
    );
  },

  getAuditHead: ({ org }) => signedHead(registry, org),

  async exportAudit({ org, response }) {
    const stream = replies.open(org, response);
    const pieces = await exportLog(registry, org);
    response.writeHead(200, { 'Content-Type': routes.exportAudit.stream });
    for await (const piece of pieces) await stream.send(piece);
    response.end();
  },
});
