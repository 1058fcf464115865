import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** The delay before a retry: 50 ms, doubling up to 30 s. */
export const backOffMs = (failures: number): number => Math.min(50 * 2 ** failures, 30_000);

/** Resolves after a time, or as soon as the signal aborts. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => undefined);

export const printError = (error: unknown, key?: string): void =>
  console.error(key ? `Cannot sync ${key}:` : 'Cannot sync:', error);

/** A signal that follows `outer`, and that any number of requests may listen to. */
export function sharedSignal(outer: AbortSignal): AbortSignal {
  const signal = AbortSignal.any([outer]);
  setMaxListeners(0, signal);
  return signal;
}

/**
 * Runs work again after each failure, with back-off, until it succeeds or the signal aborts.
 *
 * @example
 * await untilDone(() => syncer.reconcile(), console.error, signal);
 */
export async function untilDone(
  work: () => Promise<unknown>,
  onError: (error: unknown) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; !signal.aborted; failures += 1) {
    try {
      return void (await work());
    } catch (error) {
      if (!signal.aborted) onError(error);
      await pause(backOffMs(failures), signal);
    }
  }
}
