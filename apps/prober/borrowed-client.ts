import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterClient, ClusterRequest, Connection, Failure, Outcome, Reply } from '#kube';
import type { ClusterProber } from './cluster-prober.ts';

/** A request needs at least this much time before the next round. */
const LEAST_WINDOW_MS = 1000;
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

  private constructor(prober: ClusterProber, client: ClusterClient) {
    this.#prober = prober;
    this.#client = client;
  }

  /** Undefined if the prober has no connection, or its rounds leave no room. */
  static from(prober: ClusterProber): BorrowedClient | undefined {
    const { keptClient, target } = prober;
    const hasRoom = target.intervalMs >= 2 * LEAST_WINDOW_MS;
    return keptClient && hasRoom ? new BorrowedClient(prober, keptClient) : undefined;
  }

  get connection(): Connection {
    return this.#client.connection;
  }

  async request(request: ClusterRequest, timeoutMs: number): Promise<Outcome<{ reply: Reply }>> {
    for (let waited = 0; waited < LONGEST_WAIT_MS; waited += WAIT_STEP_MS) {
      if (this.#prober.keptClient !== this.#client) break;
      const windowMs = this.#prober.idleForMs - MARGIN_MS;
      if (windowMs >= LEAST_WINDOW_MS) {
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
