import type { DialPermit } from '#kube';
import { type DialTraffic, isCongested } from '#registry/health';
import type { DialLimiter, DialPurpose } from './dial-limiter.ts';
import type { Reconnections } from './reconnections.ts';

/** A handshake is late after this long, or after a quarter of its timeout if that is sooner. */
const LATE_MS = 1000;
/** Giving up a place in a moving queue would only add another dial to it. */
const LONGEST_QUEUEING_MS = 30_000;

/** The dials of one cluster's rounds: each waits for the limiter, and reports how it went. */
export class ClusterDials {
  /** How many in a row have failed. */
  failures = 0;
  /** Whether a dial waits for the limiter, or is in flight. */
  pending = false;
  readonly #limiter: DialLimiter;
  readonly #reconnections: Reconnections;

  constructor(limiter: DialLimiter, reconnections: Reconnections) {
    this.#limiter = limiter;
    this.#reconnections = reconnections;
  }

  get traffic(): DialTraffic {
    return this.#reconnections.seenBy(this);
  }

  async admit(purpose: DialPurpose, destination: string, timeoutMs: number): Promise<DialPermit> {
    if (purpose === 'retry') this.giveUp();
    else this.#reconnections.begin(this);
    this.pending = true;
    const end = await this.#limiter.admit(purpose, destination);
    const started = performance.now();
    const tookMs = () => performance.now() - started;
    return {
      isQueued: () => tookMs() < LONGEST_QUEUEING_MS && isCongested(this.traffic),
      release: (reason) => {
        this.pending = false;
        if (reason !== 'Healthy') {
          // A dial that never left this machine says nothing of the path.
          if (reason !== 'LocalFault') this.failures += 1;
          return end(isCongested(this.traffic) ? 'lost' : 'failed');
        }
        const recovered = this.failures > 0;
        const slow = tookMs() > Math.min(LATE_MS, timeoutMs / 4);
        this.failures = 0;
        this.#reconnections.end(this, { late: recovered || slow });
        end(recovered ? 'recovered' : 'connected');
      },
    };
  }

  /** Stops counting the cluster among those that wait for a connection: it is down, or gone. */
  giveUp(): void {
    this.#reconnections.end(this);
  }
}

/** A permit for work beside the rounds, which waits behind them. */
export async function admitTask(limiter: DialLimiter, destination: string): Promise<DialPermit> {
  const end = await limiter.admit('task', destination);
  return {
    isQueued: () => false,
    release: (reason) => end(reason === 'Healthy' ? 'connected' : 'failed'),
  };
}
