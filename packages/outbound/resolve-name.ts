import dns from 'node:dns';
import { closeSync, openSync } from 'node:fs';
import { isIP } from 'node:net';
import { devNull } from 'node:os';

/** libuv runs this many getaddrinfo calls at once, and none of them can be cancelled. */
const SYSTEM_LOOKUP_THREADS = 2;
const FALLBACK_DELAY_MS = 250;

/** The lookups in flight. Like the threads that they wait for, they belong to the process. */
const pending = new Map<string, Promise<string[]>>();

export const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/**
 * Rethrows a lookup's error, or EMFILE if no file descriptor is free. In that state glibc can
 * report any name as unknown.
 */
function rethrowTrueCause(error: unknown): never {
  closeSync(openSync(devNull, 'r'));
  throw error;
}

/**
 * Resolves a name with getaddrinfo. Callers share one lookup per name, so a slow name holds one
 * thread at most.
 */
function askSystem(name: string): Promise<string[]> {
  const lookup =
    pending.get(name) ??
    dns.promises
      .lookup(name, { all: true })
      .then((found) => found.map(({ address }) => address), rethrowTrueCause)
      .finally(() => pending.delete(name));
  pending.set(name, lookup);
  return lookup;
}

/** Queries DNS directly. This needs no thread, but ignores the hosts file and search domains. */
async function askNameServers(name: string): Promise<string[]> {
  const answers = await Promise.allSettled([
    dns.promises.resolve6(name),
    dns.promises.resolve4(name),
  ]);
  return answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
}

/**
 * The addresses of a host. A lookup stuck behind slow ones goes to the name servers directly.
 * One that is aborted fails with EAI_AGAIN, since it has learned nothing about the host.
 */
export async function resolveName(host: string, signal: AbortSignal): Promise<string[]> {
  if (isIP(host)) return [host];
  signal.throwIfAborted();
  let fallbackTimer: NodeJS.Timeout | undefined;
  return new Promise<string[]>((resolve, reject) => {
    signal.addEventListener('abort', () => {
      reject(Object.assign(new Error(`No answer from DNS for ${host}`), { code: 'EAI_AGAIN' }));
    });
    askSystem(host).then(resolve, reject);
    fallbackTimer = setTimeout(() => {
      if (pending.size <= SYSTEM_LOOKUP_THREADS) return;
      void askNameServers(host).then((found) => found.length > 0 && resolve(found));
    }, FALLBACK_DELAY_MS);
  }).finally(() => clearTimeout(fallbackTimer));
}
