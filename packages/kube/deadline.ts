import type { Failure } from './outcome.ts';

/** A deadline noticed this late shows that the process stood still, not the cluster. */
const STALL_MS = 1000;
const STALLED: Failure = {
  reason: 'LocalFault',
  message: 'The registry was too busy to wait for the answer',
};

/** The time limit of one step: a dial, or one request. */
export class Deadline {
  readonly #timeoutMs: number;
  readonly #timer: NodeJS.Timeout;
  #due: number;
  #expiry: NodeJS.Immediate | undefined;

  /** `awaited` is what did not come in time, such as "connection". */
  constructor(timeoutMs: number, awaited: string, expire: (failure: Failure) => void) {
    this.#timeoutMs = timeoutMs;
    this.#due = performance.now() + timeoutMs;
    this.#timer = setTimeout(() => {
      const failure: Failure =
        performance.now() - this.#due > STALL_MS
          ? STALLED
          : { reason: 'Timeout', message: `No ${awaited} within ${timeoutMs} ms` };
      // Timers run before sockets are read, so an answer that has arrived gets its turn first.
      this.#expiry = setImmediate(expire, failure);
    }, timeoutMs);
  }

  /** Gives the step its whole time again, from now. */
  restart(): void {
    clearImmediate(this.#expiry);
    this.#due = performance.now() + this.#timeoutMs;
    this.#timer.refresh();
  }

  cancel(): void {
    clearTimeout(this.#timer);
    clearImmediate(this.#expiry);
  }
}
