import type { ServerResponse } from 'node:http';

/** Aborts when the reader leaves, when the server stops, or when its time is up. */
export function lifetime(
  response: ServerResponse,
  stopping: AbortSignal,
  longestMs: number,
): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, Math.min(longestMs, 2 ** 31 - 1));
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
