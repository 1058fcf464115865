import { DialWindow } from './dial-window.ts';
import { RetryBudget } from './retry-budget.ts';

const IDLE_TICK_MS = 10;
/**
 * A handshake costs as much CPU as a hundred warm rounds, and that cost comes some turns of the
 * event loop after its start. So few start in each turn: a busy process dials more slowly, and its
 * turns stay short, which each query to the database waits for.
 */
const DIALS_PER_TICK = 2;
/** When dials have waited this long and none completes late, as queued ones do, those in flight are silent. */
const SILENCE_MS = 4000;
/** A lost dial keeps its place for up to this long, or a path that rejects at once would be hammered. */
const LOST_HOLD_MS = 500;

/** This many confirmations take a busy prober half a second. */
const BACKLOG = 32;

/** In order of precedence. A `retry` is for a cluster that is known to be down. */
const purposes = ['confirmation', 'round', 'task'] as const;
export type DialPurpose = (typeof purposes)[number] | 'retry';

/** `late` is connected slowly or after a failed dial, and `lost` is failed on a congested path. */
export type DialResult = 'connected' | 'late' | 'refused' | 'failed' | 'timedOut' | 'lost';
export type EndDial = (result: DialResult, timeoutMs: number) => void;

type Waiter = (end: EndDial) => void;

/** All retries count as one destination. No host has this name. */
const RETRIES = ' retries';

/**
 * Bounds the handshakes in flight, so that Rollcall's own dials do not choke a narrow path. One
 * destination, such as a proxy, gets half of the window at most. Silent clusters cannot use it up:
 * when dials wait and no queue seems to move, the bound is lifted until one does.
 */
export class DialLimiter {
  /** For each purpose, a queue for each destination. The destinations take turns. */
  readonly #queues = new Map(purposes.map((purpose) => [purpose, new Map<string, Waiter[]>()]));
  readonly #retries: Waiter[] = [];
  readonly #retryBudget = new RetryBudget();
  readonly #inFlightTo = new Map<string, number>();
  #window = new DialWindow();
  #inFlight = 0;
  /** Dials in `#queues`. */
  #queued = 0;
  #confirmations = 0;
  /** When a dial last found room at once, or one last completed late. */
  #lastProgress = 0;
  /** When a dial last had to wait for the window. */
  #lastFull = -Infinity;
  #ticking = false;

  /** How many dials wait for their turn. */
  get waiting(): number {
    return this.#queued + this.#retries.length;
  }

  /** The same, without the retries for clusters that are known to be down. */
  get queued(): number {
    return this.#queued;
  }

  /** Whether so many confirmations wait that each further handshake would delay an alert. */
  get backlogged(): boolean {
    return this.#confirmations >= BACKLOG;
  }

  /** Resolves when the dial may start, to a function that must be called once with its result. */
  admit(purpose: DialPurpose, destination: string): Promise<EndDial> {
    return new Promise((resolve) => {
      if (purpose === 'retry') this.#retries.push(resolve);
      else this.#enqueue(purpose, destination, resolve);
      if (!this.#ticking) this.#tick();
    });
  }

  #enqueue(purpose: (typeof purposes)[number], destination: string, waiter: Waiter): void {
    if (this.#queued === 0 && this.#hasRoomFor(destination)) this.#lastProgress = performance.now();
    this.#queued += 1;
    if (purpose === 'confirmation') this.#confirmations += 1;
    const queues = this.#queues.get(purpose);
    const queue = queues?.get(destination) ?? [];
    queue.push(waiter);
    queues?.set(destination, queue);
  }

  #tick(): void {
    let started = this.#startTrickledRetry() ? 1 : 0;
    while (started < DIALS_PER_TICK && (this.#startQueued() || this.#startEarnedRetry())) started++;
    if (started < DIALS_PER_TICK && this.#queued > 0) this.#lastFull = performance.now();
    this.#ticking = started > 0 || this.waiting > 0;
    if (this.#ticking) setTimeout(() => this.#tick(), started > 0 ? 1 : IDLE_TICK_MS).unref();
  }

  #hasRoomFor(destination: string): boolean {
    const { size } = this.#window;
    return this.#inFlight < size && (this.#inFlightTo.get(destination) ?? 0) < size / 2;
  }

  #startQueued(): boolean {
    const silent = performance.now() - this.#lastProgress > SILENCE_MS;
    if (!silent && this.#inFlight >= this.#window.size) return false;
    for (const [purpose, queues] of this.#queues) {
      for (const [destination, queue] of queues) {
        if (!silent && !this.#hasRoomFor(destination)) continue;
        const waiter = queue.shift();
        queues.delete(destination);
        if (queue.length > 0) queues.set(destination, queue);
        this.#queued -= 1;
        if (purpose === 'confirmation') this.#confirmations -= 1;
        waiter?.(this.#takePlace(destination));
        return true;
      }
    }
    return false;
  }

  /** These take no place in the window, so neither they nor the other dials can starve. */
  #startTrickledRetry(): boolean {
    const { length } = this.#retries;
    if (length === 0 || this.backlogged || !this.#retryBudget.takeFromTrickle(length)) return false;
    this.#retries.shift()?.((result) => this.#recordRetry(result));
    return true;
  }

  #recordRetry(result: DialResult): void {
    this.#retryBudget.record({ connected: isConnected(result), timedOut: result === 'timedOut' });
  }

  #startEarnedRetry(): boolean {
    if (this.#retries.length === 0 || !this.#hasRoomFor(RETRIES)) return false;
    if (!this.#retryBudget.takeEarned()) return false;
    this.#retries.shift()?.(this.#takePlace(RETRIES));
    return true;
  }

  #takePlace(destination: string): EndDial {
    const started = performance.now();
    this.#count(destination, 1);
    return (result, timeoutMs) => {
      const handshake = { started, ended: performance.now(), timeoutMs };
      if (result === 'lost') {
        this.#window.lost(handshake);
        setTimeout(() => this.#count(destination, -1), Math.random() * LOST_HOLD_MS).unref();
        return;
      }
      if (destination === RETRIES) this.#recordRetry(result);
      if (isConnected(result)) {
        this.#window.completed(handshake, this.#lastFull >= started);
        if (result === 'late' && destination !== RETRIES) this.#lastProgress = handshake.ended;
      }
      this.#count(destination, -1);
      // A refusal costs no handshake, so the next dial need not wait for a tick.
      if (result === 'refused') this.#startQueued();
    };
  }

  #count(destination: string, change: 1 | -1): void {
    this.#inFlight += change;
    const count = (this.#inFlightTo.get(destination) ?? 0) + change;
    if (count > 0) this.#inFlightTo.set(destination, count);
    else this.#inFlightTo.delete(destination);
    // What one burst learned says nothing of the path that the next will take.
    if (this.#inFlight === 0 && this.#queued === 0) this.#window = new DialWindow();
  }
}

const isConnected = (result: DialResult): boolean => result === 'connected' || result === 'late';
