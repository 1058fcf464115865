import type { DialPermit, Outcome } from '#kube';
import { DIALS_IN_A_CROWD, type DialTraffic, isCongested, isCrowded } from '#registry/health';
import type { DialLimiter, DialPurpose, DialResult } from './dial-limiter.ts';
import type { Reconnections } from './reconnections.ts';

/** A handshake is late after this long, or after a quarter of its timeout if that is sooner. */
const LATE_MS = 1000;
/** Giving up a place in a moving queue would only add another dial to it. */
const LONGEST_QUEUEING_MS = 30_000;
const TIMER_SLACK_MS = 10;

export interface Dial {
  purpose: DialPurpose;
  destination: string;
  timeoutMs: number;
  /** How many rounds have failed before it, towards a change of Ready. */
  failedRounds: number;
  /** Called when it waits on in silence, past its timeout. */
  onSilence: () => void;
}

function resultOf(reason: Outcome['reason']): DialResult {
  if (reason === 'Healthy') return 'connected';
  if (reason === 'ConnectionRefused') return 'refused';
  return reason === 'Timeout' ? 'timedOut' : 'failed';
}

/** The dials of one cluster's rounds: each waits for the limiter, and reports how it went. */
export class ClusterDials {
  /** How many in a row have failed. */
  failures = 0;
  /** How many timeouts in a row the last dial, or its first request, waited through. */
  timeouts = 0;
  /** Whether a dial waits for the limiter, or is in flight. */
  pending = false;
  /** When the last dial joined a backlog, if it did. */
  #backlogSince: number | undefined;
  readonly #limiter: DialLimiter;
  readonly #reconnections: Reconnections;

  constructor(limiter: DialLimiter, reconnections: Reconnections) {
    this.#limiter = limiter;
    this.#reconnections = reconnections;
  }

  get traffic(): DialTraffic {
    return this.#reconnections.seenBy(this);
  }

  async admit(dial: Dial): Promise<DialPermit> {
    if (dial.purpose === 'retry') this.giveUp();
    else this.join();
    this.pending = true;
    this.timeouts = 0;
    const asked = performance.now();
    this.#backlogSince = this.#limiter.backlogged ? asked : undefined;
    const end = await this.#limiter.admit(dial.purpose, dial.destination);
    const started = performance.now();
    // The wait behind other silent dials counts, so that the limiter delays no verdict.
    let silentSince = Math.max(asked, started - 0.8 * dial.timeoutMs);
    return {
      extraTimeMs: () => {
        const now = performance.now();
        if (!isCongested(this.traffic)) return this.#extraTimeInSilence(dial, now - silentSince);
        silentSince = now;
        this.timeouts = 0;
        return now - started < LONGEST_QUEUEING_MS ? dial.timeoutMs : 0;
      },
      release: (reason) => {
        this.pending = false;
        const slow = performance.now() - started > Math.min(LATE_MS, dial.timeoutMs / 4);
        const result = reason === 'Healthy' ? this.#connected(slow) : this.#failed(reason);
        end(result, dial.timeoutMs);
      },
    };
  }

  /**
   * How much longer a new connection's first request should wait, after its timeout. When dials are
   * backed up, one connection stands for all the rounds that confirm a silence, once as much time
   * has passed as they would take.
   */
  extraAnswerTimeMs(roundsToConfirm: number, timeoutMs: number): number {
    if (this.#backlogSince === undefined || roundsToConfirm < 2) return 0;
    const leftMs = this.#backlogSince + roundsToConfirm * timeoutMs - performance.now();
    if (leftMs > TIMER_SLACK_MS) return leftMs;
    this.timeouts = roundsToConfirm;
    return 0;
  }

  /** Counts the cluster among those that wait for a connection. */
  join(): void {
    this.#reconnections.begin(this);
  }

  /** Stops counting the cluster among those that wait for a connection: it is down, or gone. */
  giveUp(): void {
    this.#reconnections.end(this);
  }

  /**
   * In a crowd, one dial that waits through three timeouts stands for three dials. It finds a dead
   * path just as soon, and on a narrow one it keeps its place and leaves no dead dials in the queue.
   */
  #extraTimeInSilence({ failedRounds, timeoutMs, onSilence }: Dial, silentMs: number): number {
    this.timeouts = Math.floor((silentMs + TIMER_SLACK_MS) / timeoutMs);
    const waits = isCrowded(this.traffic) && failedRounds + this.timeouts < DIALS_IN_A_CROWD;
    if (waits) onSilence();
    return waits ? (this.timeouts + 1) * timeoutMs - silentMs : 0;
  }

  #connected(slow: boolean): DialResult {
    const late = slow || this.failures > 0;
    this.failures = this.timeouts = 0;
    this.#reconnections.end(this, { late });
    return late ? 'late' : 'connected';
  }

  #failed(reason: Outcome['reason']): DialResult {
    // A dial that never left this machine says nothing of the path.
    if (reason === 'LocalFault') return 'failed';
    this.failures += Math.max(1, this.timeouts);
    return isCongested(this.traffic) ? 'lost' : resultOf(reason);
  }
}

/** A permit for work beside the rounds, which waits behind them. */
export async function admitTask(
  limiter: DialLimiter,
  destination: string,
  timeoutMs: number,
): Promise<DialPermit> {
  const end = await limiter.admit('task', destination);
  return { extraTimeMs: () => 0, release: (reason) => end(resultOf(reason), timeoutMs) };
}
