import { type ClusterClient, type Failure, SLOW_READYZ } from '#kube';
import { admitTask } from './cluster-dials.ts';
import type { DialLimiter } from './dial-limiter.ts';

const ASK_AGAIN_MS = 60_000;

/**
 * Tells a silent server from one whose /readyz alone is slow, over one run of failures. It asks
 * /version on a second connection, beside the rounds, so that explaining delays no alert.
 */
export class TimeoutExplainer {
  readonly #limiter: DialLimiter;
  #second: ClusterClient | undefined;
  #askAt = 0;
  #versionAnswers = false;

  constructor(limiter: DialLimiter) {
    this.#limiter = limiter;
  }

  /** The failure to report for a /readyz that timed out, by what is known so far. */
  explain(timeout: Failure, client: ClusterClient, timeoutMs: number): Failure {
    if (this.#askAt <= performance.now()) void this.#ask(client, timeoutMs);
    return this.#versionAnswers ? SLOW_READYZ : timeout;
  }

  close(): void {
    this.#second?.close();
  }

  async #ask(client: ClusterClient, timeoutMs: number): Promise<void> {
    this.#askAt = Infinity;
    const second = client.another((...dial) => admitTask(this.#limiter, ...dial));
    this.#second = second;
    this.#versionAnswers = (await second.version(timeoutMs)).reason === 'Healthy';
    second.close();
    this.#askAt = performance.now() + ASK_AGAIN_MS;
  }
}
