import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Response } from 'express';

const STALLED_READER_MS = 30_000;

/** Writes to a long reply. A reader that takes nothing for a while is dropped, never buffered for. */
export async function send(response: Response, text: string): Promise<void> {
  if (response.write(text)) return;
  const timer = setTimeout(() => response.destroy(), STALLED_READER_MS);
  const settled = new AbortController();
  const { signal } = settled;
  if (!response.destroyed) {
    await Promise.race([once(response, 'drain', { signal }), once(response, 'close', { signal })]);
  }
  clearTimeout(timer);
  settled.abort();
  if (response.destroyed) throw new Error('The reader has left.');
}

/** Aborts when the reader leaves, when the server stops, or when the caller's token expires. */
export function lifetime(
  response: ServerResponse,
  stopping: AbortSignal,
  expiresInMs: number,
): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, Math.min(expiresInMs, 2 ** 31 - 1));
  const release = (): void => {
    clearTimeout(timer);
    stopping.removeEventListener('abort', abort);
  };
  controller.signal.addEventListener('abort', release);
  stopping.addEventListener('abort', abort);
  response.on('close', abort);
  if (stopping.aborted || response.destroyed) abort();
  return controller.signal;
}
