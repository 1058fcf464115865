const TICK_MS = 10;
const TOLERATED_LAG_MS = 100;
const FIRST_RATION = 4;
const LARGEST_RATION = 50;

/** In order of precedence. */
const purposes = ['confirmation', 'round', 'chore'] as const;
export type Purpose = (typeof purposes)[number];

/**
 * Rations new connections by the lag of the event loop. A handshake costs as much CPU as a hundred
 * warm rounds, so thousands at once would make healthy clusters miss their deadlines.
 */
export class DialGate {
  readonly #waiting: Record<Purpose, (() => void)[]> = { confirmation: [], round: [], chore: [] };
  #ration = FIRST_RATION;
  #ticking = false;

  admit(purpose: Purpose): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting[purpose].push(resolve);
      if (!this.#ticking) this.#tick();
    });
  }

  #tick(): void {
    let left = this.#ration;
    for (const purpose of purposes) {
      const admitted = this.#waiting[purpose].splice(0, left);
      for (const proceed of admitted) proceed();
      left -= admitted.length;
    }
    this.#ticking = left < this.#ration;
    if (!this.#ticking) {
      this.#ration = FIRST_RATION;
      return;
    }
    const due = performance.now() + TICK_MS;
    setTimeout(() => {
      if (performance.now() - due > TOLERATED_LAG_MS) this.#ration = Math.ceil(this.#ration / 2);
      else if (left === 0) this.#ration = Math.min(this.#ration + 1, LARGEST_RATION);
      this.#tick();
    }, TICK_MS).unref();
  }
}
