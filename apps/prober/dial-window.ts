const INITIAL_SIZE = 16;
const LEAST_SIZE = 4;
const GREATEST_SIZE = 256;
/** A handshake that completes within this time met no queue. */
const QUICK_MS = 250;
/** One that takes this share of its timeout, and half again as long as the quickest, was queued. */
const QUEUED_SHARE = 0.4;

export interface Handshake {
  started: number;
  ended: number;
  timeoutMs: number;
}

/**
 * How many handshakes may be in flight. As in TCP, it grows while they complete in good time, and
 * halves when they are queued or lost, once for each window of them.
 */
export class DialWindow {
  #size = INITIAL_SIZE;
  #quickestMs = Infinity;
  #lastHalved = -Infinity;

  get size(): number {
    return Math.floor(this.#size);
  }

  /** `full` says whether other dials waited for the window meanwhile. Only then does it grow. */
  completed(handshake: Handshake, full: boolean): void {
    const tookMs = handshake.ended - handshake.started;
    // With the window at its least, what is still slow is the link and not a queue of our making.
    this.#quickestMs = this.#size === LEAST_SIZE ? tookMs : Math.min(this.#quickestMs, tookMs);
    if (tookMs > Math.max(QUEUED_SHARE * handshake.timeoutMs, 1.5 * this.#quickestMs)) {
      this.#halve(handshake, LEAST_SIZE);
    } else if (full) {
      this.#size = Math.min(GREATEST_SIZE, this.#size + (tookMs < QUICK_MS ? 1 : 0.25));
    }
  }

  /** A path that rejects the excess lets only some dials through, so it needs more than a few. */
  lost(handshake: Handshake): void {
    if (this.#size > INITIAL_SIZE) this.#halve(handshake, INITIAL_SIZE);
  }

  #halve({ started, ended }: Handshake, least: number): void {
    if (started <= this.#lastHalved) return;
    this.#lastHalved = ended;
    this.#size = Math.max(least, this.#size / 2);
  }
}
