import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterClient, ClusterRequest, Connection, Failure, Outcome, Reply } from '#kube';
import type { ClusterProber } from './cluster-prober.ts';

/** Rounds with shorter pauses than this lend nothing. */
const LEAST_PAUSE_MS = 1500;
/** A request waits until this much time is left before the next round, or half of the pause. */
const AMPLE_WINDOW_MS = 2000;
/** A round may start this much sooner than an interval after the last, which was late. */
const MARGIN_MS = 250;
const WAIT_STEP_MS = 200;
const LONGEST_WAIT_MS = 10_000;

const NOT_AVAILABLE: Failure = { reason: 'LocalFault', message: 'The kept connection is not free' };

/**
 * A prober's kept connection, used only between its rounds. That saves a handshake, which costs
 * more than all the checks together, and holds up no round. Any failure is a LocalFault, since it
 * may only mean that the window was too short.
 */
export class BorrowedClient {
  /** Whether a request failed, and so cost the prober its connection. */
  broke = false;
  readonly #prober: ClusterProber;
  readonly #client: ClusterClient;
  readonly #leastWindowMs: number;

  private constructor(prober: ClusterProber, client: ClusterClient) {
    this.#prober = prober;
    this.#client = client;
    this.#leastWindowMs = Math.min(AMPLE_WINDOW_MS, prober.pauseMs / 2);
  }

  /** Undefined if the prober has no connection, or its rounds leave no room. */
  static from(prober: ClusterProber | undefined): BorrowedClient | undefined {
    const client = prober?.keptClient;
    return client && prober.pauseMs >= LEAST_PAUSE_MS
      ? new BorrowedClient(prober, client)
      : undefined;
  }

  get connection(): Connection {
    return this.#client.connection;
  }

  async request(request: ClusterRequest, timeoutMs: number): Promise<Outcome<{ reply: Reply }>> {
    for (let waited = 0; waited < LONGEST_WAIT_MS; waited += WAIT_STEP_MS) {
      if (this.#prober.keptClient !== this.#client) break;
      const windowMs = this.#prober.idleForMs - MARGIN_MS;
      if (windowMs >= this.#leastWindowMs) {
        const outcome = await this.#client.request(request, Math.min(timeoutMs, windowMs));
        if (outcome.reason === 'Healthy') return outcome;
        this.broke = true;
        break;
      }
      await sleep(WAIT_STEP_MS, undefined, { ref: false });
    }
    return NOT_AVAILABLE;
  }
}
