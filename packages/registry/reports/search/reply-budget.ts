import { Semaphore } from 'async-mutex';

/** Replies are read freely while a search holds less than this. */
const USUAL_BYTES = 4 * 2 ** 20;
/** The same for replies that have proved slow. */
const MOST_BYTES = 64 * 2 ** 20;
const TURNS = 2;
/** A reply that has not come whole in this time waits for its network, and passes its turn on. */
const TURN_MS = 25;

/** One reply's share of the budget. */
export interface Lease {
  /** Counts bytes that have arrived. If it returns a promise, read no more until that resolves. */
  add(bytes: number): Promise<void> | undefined;
  /** Says that the reply has come whole. It keeps its turn until it is released. */
  complete(): void;
  release(): void;
}

/**
 * Bounds the bytes of clusters' replies that one search holds. Past the bound, replies take turns
 * to be read, and the rest wait in their sockets.
 */
export class ReplyBudget {
  readonly #turns = new Semaphore(TURNS);
  #held = 0;

  lease(): Lease {
    let own = 0;
    let bound = USUAL_BYTES;
    let endTurn: (() => void) | undefined;
    let timer: NodeJS.Timeout | undefined;
    let isReleased = false;

    const passOn = (): void => {
      if (this.#held > MOST_BYTES) return void timer?.refresh();
      endTurn?.();
      [endTurn, bound] = [undefined, MOST_BYTES];
    };
    const takeTurn = async (): Promise<void> => {
      [, endTurn] = await this.#turns.acquire();
      if (isReleased) endTurn();
      else timer = setTimeout(passOn, TURN_MS);
    };
    return {
      add: (bytes) => {
        if (isReleased) return undefined;
        own += bytes;
        this.#held += bytes;
        return endTurn || this.#held <= bound ? undefined : takeTurn();
      },
      complete: () => clearTimeout(timer),
      release: () => {
        isReleased = true;
        this.#held -= own;
        clearTimeout(timer);
        endTurn?.();
      },
    };
  }
}
