import { retryAfterMs } from '#outbound';
import type { Reply } from './http-session.ts';
import { cleanText } from './clean-text.ts';
import { type ClusterClient, VERSION, versionIn } from './cluster-client.ts';
import { type Failure, failureOfReply, HEALTHY, type Outcome } from './outcome.ts';

const READYZ = { path: '/readyz', maxBytes: 65_536 };

const FAILED_CHECK = /(?<=^\[-\])[a-z][a-z\d/-]{0,79}(?= failed)/gm;
const SHUTTING_DOWN = /^\[-\]shutdown failed/m;
const MAX_CHECKS_LENGTH = 300;
/** How long a /readyz that answered 403 or 404 is left alone, unless the connection ends. */
const READYZ_RETRY_MS = 300_000;
/** How long a /version that failed beside a good /readyz is left alone. */
const VERSION_RETRY_MS = 60_000;

export const SLOW_READYZ: Failure = {
  reason: 'ControlPlaneUnhealthy',
  message: '/version answered, but /readyz did not answer in time',
};

/** A healthy round has a `version` when it asked for one. A throttled one may say when to return. */
export type ProbeOutcome = Outcome<{ version?: string }> & { retryAfterMs?: number };

const isReady = ({ status, body }: Reply): boolean => status === 200 && body.trim() === 'ok';

const withRetryAfter = (outcome: ProbeOutcome, { retryAfter }: Reply): ProbeOutcome =>
  retryAfter === undefined ? outcome : { ...outcome, retryAfterMs: retryAfterMs(retryAfter) };

/**
 * Asks one cluster whether it is ready. /readyz comes first and decides. /version only explains a
 * failure, notices an upgrade, or stands in where a proxy hides /readyz.
 */
export class ReadinessProbe {
  readonly client: ClusterClient;
  /** On which connection, by the client's count, /readyz is left alone, and until when. */
  #hiddenReadyz: { connection: number; until: number } | undefined;
  #skipVersionUntil = 0;
  /** The connection, by the client's count, on which the version was last read. */
  #versionedConnection = 0;

  constructor(client: ClusterClient) {
    this.client = client;
  }

  /** One round. The timeout bounds each of its steps. */
  async run(timeoutMs: number): Promise<ProbeOutcome> {
    const { connections } = this.client;
    const hidden = this.#hiddenReadyz;
    if (hidden?.connection === connections && hidden.until > performance.now() && this.client.warm)
      return this.#askVersion(timeoutMs);
    const outcome = await this.client.request(READYZ, timeoutMs);
    if (outcome.reason !== 'Healthy') return outcome;
    const { reply } = outcome;
    if (isReady(reply)) return this.#versionIsDue() ? this.#noteVersion(timeoutMs) : HEALTHY;
    if (connections === this.client.connections && SHUTTING_DOWN.test(reply.body)) {
      // This replica is draining. The cluster is whatever a new connection reaches.
      this.client.reconnect();
      return this.run(timeoutMs);
    }
    return this.#explain(reply, timeoutMs);
  }

  /** An upgrade ends the connection, so the version is asked once on each. */
  #versionIsDue(): boolean {
    return (
      this.#versionedConnection !== this.client.connections &&
      this.#skipVersionUntil <= performance.now()
    );
  }

  async #noteVersion(timeoutMs: number): Promise<ProbeOutcome> {
    // A server that closes after each answer is not dialled twice a round for this.
    const outcome = this.client.warm ? await this.client.version(timeoutMs) : undefined;
    if (outcome?.reason === 'Healthy') {
      this.#versionedConnection = this.client.connections;
      return outcome;
    }
    this.#skipVersionUntil = performance.now() + VERSION_RETRY_MS;
    return HEALTHY;
  }

  async #askVersion(timeoutMs: number): Promise<ProbeOutcome> {
    const outcome = await this.client.request(VERSION, timeoutMs);
    if (outcome.reason !== 'Healthy') return outcome;
    return withRetryAfter(versionIn(outcome.reply, this.client.connection), outcome.reply);
  }

  /** The outcome of a /readyz that answered, but not with "ok". */
  async #explain(reply: Reply, timeoutMs: number): Promise<ProbeOutcome> {
    const { status, body } = reply;
    if (status === 403 || status === 404) {
      const version = await this.#askVersion(timeoutMs);
      const until = performance.now() + READYZ_RETRY_MS;
      if (version.reason === 'Healthy')
        this.#hiddenReadyz = { connection: this.client.connections, until };
      return version;
    }
    if (status < 500) return withRetryAfter(failureOfReply(READYZ.path, reply), reply);

    const unhealthy = (detail = ''): Failure => ({
      reason: 'ControlPlaneUnhealthy',
      message: `/readyz answered ${status}${detail}`,
    });
    const checks = body.match(FAILED_CHECK)?.join(', ');
    if (checks) {
      return unhealthy(
        `; failing: ${cleanText(checks, this.client.connection, MAX_CHECKS_LENGTH)}`,
      );
    }
    // With no check named, only /version tells a sick control plane from a proxy with nothing behind it.
    const version = await this.#askVersion(timeoutMs);
    const answers = version.reason === 'Healthy' || version.reason === 'Throttled';
    return answers ? unhealthy() : version;
  }
}
