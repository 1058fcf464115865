const USUAL_PER_SECOND = 10;
const LEAST_PER_SECOND = 1;
/** However many clusters are down, each is dialled about this often. */
const CYCLE_SECONDS = 30;
const BURST = 2;
const MOST_EARNED = 64;

/**
 * Rations the dials of clusters that are known to be down, so that they cannot fill a path. They
 * get a steady trickle, and each that connects earns two more, so that a recovery spreads fast.
 */
export class RetryBudget {
  #perSecond = USUAL_PER_SECOND;
  #trickle = BURST;
  #refilled = performance.now();
  #earned = 0;

  /** Takes one dial from the trickle, if it has one. `waiting` is how many clusters want one. */
  takeFromTrickle(waiting: number): boolean {
    const now = performance.now();
    const perSecond = Math.max(this.#perSecond, waiting / CYCLE_SECONDS);
    const added = ((now - this.#refilled) / 1000) * perSecond;
    this.#trickle = Math.min(Math.max(BURST, perSecond / 10), this.#trickle + added);
    this.#refilled = now;
    if (this.#trickle < 1) return false;
    this.#trickle -= 1;
    return true;
  }

  takeEarned(): boolean {
    if (this.#earned === 0) return false;
    this.#earned -= 1;
    return true;
  }

  /** Retries that time out slow the trickle, since they may be what keeps a queue full. */
  record({ connected, timedOut }: { connected: boolean; timedOut: boolean }): void {
    if (connected) this.#earned = Math.min(MOST_EARNED, this.#earned + 2);
    this.#perSecond = timedOut
      ? Math.max(LEAST_PER_SECOND, this.#perSecond / 2)
      : Math.min(USUAL_PER_SECOND, this.#perSecond + 1);
  }
}
