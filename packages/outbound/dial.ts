import net from 'node:net';
import { AddressNotAllowed, refusalOf, type AddressPolicy } from './address-policy.ts';
import { resolveName, withoutBrackets } from './resolve-name.ts';

export interface Endpoint {
  host: string;
  port: number;
}

export interface DialControl {
  signal: AbortSignal;
  /** Called once the addresses are known, so that a slow resolver's time is not the server's. */
  onResolved?: () => void;
}

export function endpointOf(url: { protocol: string; hostname: string; port: string }): Endpoint {
  const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  return { host: withoutBrackets(url.hostname), port };
}

const ATTEMPT_DELAY_MS = 250;
const MAX_ATTEMPTS = 8;
const TCP_KEEP_ALIVE_MS = 60_000;

async function ownAddresses(
  policy: AddressPolicy,
  port: number,
  signal: AbortSignal,
): Promise<string[]> {
  const lookups = policy.ownServices
    .filter((service) => service.port === port)
    .map(({ host }) =>
      resolveName(withoutBrackets(host), signal).catch((cause: unknown) => {
        // Nothing can be dialled on this port until it is known where the service is.
        const error = new Error("No address for one of Rollcall's own services", { cause });
        throw Object.assign(error, { code: 'EAI_AGAIN' });
      }),
    );
  return (await Promise.all(lookups)).flat();
}

function alternateFamilies(addresses: string[]): string[] {
  const family = net.isIP(addresses[0] ?? '');
  const preferred = addresses.filter((address) => net.isIP(address) === family);
  const others = addresses.filter((address) => net.isIP(address) !== family);
  return addresses.flatMap((_, index) => [preferred[index] ?? [], others[index] ?? []].flat());
}

/**
 * Happy eyeballs (RFC 8305). Node's own gives up on an address when it starts the next, which
 * loses a distant cluster whose other address is dead. Here earlier attempts keep running.
 */
function connectToFirst(addresses: string[], port: number, signal: AbortSignal) {
  return new Promise<net.Socket>((resolve, reject) => {
    const waiting = alternateFamilies(addresses).slice(0, MAX_ATTEMPTS);
    const attempts = new Set<net.Socket>();
    const errors: Error[] = [];
    let delay: NodeJS.Timeout | undefined;

    function stop() {
      clearTimeout(delay);
      signal.removeEventListener('abort', abort);
      for (const attempt of attempts) attempt.destroy();
    }
    function abort() {
      stop();
      reject(new Error('The connection was aborted'));
    }
    function attemptNext() {
      clearTimeout(delay);
      const host = waiting.shift();
      if (host === undefined) {
        if (attempts.size > 0) return;
        stop();
        // An address of a family that this machine lacks says less than any other.
        const informative = errors.find(
          (error) => !/EADDRNOTAVAIL|EAFNOSUPPORT/.test(error.message),
        );
        return reject(informative ?? errors[0] ?? new Error('No address to dial'));
      }
      const socket = net.connect({ host, port });
      const failed = (error: Error) => {
        attempts.delete(socket);
        errors.push(error);
        attemptNext();
      };
      attempts.add(socket);
      socket.once('error', failed).once('connect', () => {
        attempts.delete(socket.off('error', failed));
        stop();
        resolve(socket);
      });
      if (waiting.length > 0) delay = setTimeout(attemptNext, ATTEMPT_DELAY_MS);
    }

    signal.addEventListener('abort', abort);
    attemptNext();
  });
}

/**
 * An error listener that stays on each socket, so that an error while the socket passes from one
 * owner to the next cannot end the process.
 */
export function ignoreError(): void {}

/** The addresses of an endpoint that may be dialled. Throws AddressNotAllowed if there is none. */
export async function allowedAddresses(
  policy: AddressPolicy,
  { host, port }: Endpoint,
  signal: AbortSignal,
): Promise<string[]> {
  const [addresses, own] = await Promise.all([
    resolveName(host, signal),
    ownAddresses(policy, port, signal),
  ]);
  const refusals = addresses.map((address) => refusalOf(address, policy.allowedCidrs, own));
  const allowed = addresses.filter((_, index) => !refusals[index]);
  if (allowed.length === 0) throw new AddressNotAllowed(host, refusals[0]);
  return allowed;
}

/** Opens TCP to the very addresses that the policy has passed, so DNS rebinding gains nothing. */
export async function dial(
  policy: AddressPolicy,
  endpoint: Endpoint,
  { signal, onResolved }: DialControl,
): Promise<net.Socket> {
  const allowed = await allowedAddresses(policy, endpoint, signal);
  signal.throwIfAborted();
  onResolved?.();
  const socket = await connectToFirst(allowed, endpoint.port, signal);
  return socket.on('error', ignoreError).setNoDelay().setKeepAlive(true, TCP_KEEP_ALIVE_MS);
}
