import type { Failure } from './outcome.ts';

/** A deadline noticed this late shows that the process stood still, not the cluster. */
const STALL_MS = 1000;
const STALLED: Failure = {
  reason: 'LocalFault',
  message: 'The registry was too busy to wait for the answer',
};

/** The time limit of one step: a dial, or one request. */
export class Deadline {
  readonly #expire: (failure: Failure) => void;
  readonly #timeout: () => Failure;
  #timer: NodeJS.Timeout | undefined;
  #expiry: NodeJS.Immediate | undefined;

  /** `awaited` is what did not come in time, such as "connection". */
  constructor(timeoutMs: number, awaited: string, expire: (failure: Failure) => void) {
    this.#expire = expire;
    this.#timeout = () => ({ reason: 'Timeout', message: `No ${awaited} within ${timeoutMs} ms` });
    this.set(timeoutMs);
  }

  /** Moves the deadline to this long from now. */
  set(waitMs: number): void {
    this.cancel();
    const due = performance.now() + waitMs;
    this.#timer = setTimeout(() => {
      const failure = performance.now() - due > STALL_MS ? STALLED : this.#timeout();
      // Timers run before sockets are read, so an answer that has arrived gets its turn first.
      this.#expiry = setImmediate(this.#expire, failure);
    }, waitMs);
  }

  cancel(): void {
    clearTimeout(this.#timer);
    clearImmediate(this.#expiry);
  }
}
