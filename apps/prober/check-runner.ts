import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { Counter } from 'prom-client';
import { ReplyCache } from '#checks';
import type { Outcome, Requester } from '#kube';
import { groupBy, type Registry } from '#registry';
import { withClient } from '#registry/connect';
import {
  type Claim,
  claimLooks,
  confirms,
  type Look,
  LookRecorder,
  takeLook,
} from '#registry/health';
import type { Metrics } from '#runtime';
import type { Assignment } from './assignment.ts';
import { BorrowedClient } from './borrowed-client.ts';
import { admitTask } from './cluster-dials.ts';
import type { ClusterProber } from './cluster-prober.ts';
import type { DialLimiter } from './dial-limiter.ts';
import type { Roster } from './roster.ts';

const MOST_IN_FLIGHT = 2500;
/** One org's slow clusters leave room for the others. */
const MOST_IN_FLIGHT_FOR_ORG = 1000;
const LEAST_QUOTA = 100;
const MANY_DIALS = 100;
/** Looks start in groups spread over the time to the next claim, which keeps their garbage young. */
const GROUP = 20;
/** A cluster whose checks broke the kept connection gets one of their own for this long. */
const OWN_CONNECTION_MS = 3_600_000;

/** Runs the checks of the clusters that are due. */
export class CheckRunner {
  /** The time between two calls of `claimDue`. */
  readonly everyMs: number;
  readonly #registry: Registry;
  readonly #assignment: Assignment;
  readonly #roster: Roster;
  readonly #limiter: DialLimiter;
  readonly #recorder: LookRecorder;
  readonly #looks: Counter<'connection'>;
  readonly #inFlight = new Set<Claim>();
  readonly #slow = new LRUCache<string, true>({ ttl: OWN_CONNECTION_MS, ttlAutopurge: true });
  readonly #replies = new WeakMap<ClusterProber, ReplyCache>();
  #stopped = false;

  constructor(registry: Registry, assignment: Assignment, limiter: DialLimiter, metrics: Metrics) {
    const { checkInterval, checkConfirmAfter } = registry.settings;
    this.everyMs = Math.min(
      2000,
      Math.max(100, Math.round(Math.min(checkInterval, checkConfirmAfter) / 10)),
    );
    this.#registry = registry;
    this.#assignment = assignment;
    this.#roster = assignment.roster;
    this.#limiter = limiter;
    this.#recorder = new LookRecorder(registry);
    this.#looks = new Counter({
      name: 'rollcall_check_looks_total',
      help: "Runs of a cluster's checks, by whether they used the kept connection or a new one.",
      labelNames: ['connection'],
      registers: [metrics],
    });
  }

  async claimDue(shards: number[]): Promise<void> {
    await this.#recorder.flush();
    const assignment = this.#assignment;
    const probers = this.#roster.inShards(shards).filter(({ target }) => assignment.owns(target));
    const exceptIds = probers.filter(({ inTouch }) => !inTouch).map(({ target }) => target.id);
    const quota = this.#quotaFor(probers.length - exceptIds.length);
    const limit = Math.min(quota, MOST_IN_FLIGHT - this.#inFlight.size);
    if (this.#stopped || limit <= 0) return;
    const claims = await claimLooks(this.#registry, {
      share: 'shards' in assignment.share ? { shards } : assignment.share,
      limit,
      exceptIds,
      exceptOrgs: this.#fullOrgs(),
    });
    const groups = Math.ceil(claims.length / GROUP);
    for (const [index, claim] of claims.entries()) {
      const group = confirms(claim.progress) ? 0 : Math.floor(index / GROUP);
      void this.#run(claim, (group * this.everyMs) / groups);
    }
  }

  /** A look that is cut off comes due again. */
  stop(): Promise<void> {
    this.#stopped = true;
    return this.#recorder.stop();
  }

  /**
   * Up to twice the usual number of looks, so that a backlog is spread out. While many handshakes
   * wait for the CPU it is half, which is still enough to keep checks from going stale.
   */
  #quotaFor(clusters: number): number {
    if (clusters === 0) return 0;
    const usual = (clusters * this.everyMs) / this.#registry.settings.checkInterval;
    if (this.#limiter.queued > MANY_DIALS) return Math.ceil(usual / 2);
    return Math.max(LEAST_QUOTA, Math.ceil(2 * usual));
  }

  #fullOrgs(): string[] {
    const byOrg = groupBy(this.#inFlight, ({ cluster }) => cluster.org);
    return [...byOrg]
      .filter(([, claims]) => claims.length >= MOST_IN_FLIGHT_FOR_ORG)
      .map(([org]) => org);
  }

  async #run(claim: Claim, delayMs: number): Promise<void> {
    const claimed = this.#registry.clock.now();
    this.#inFlight.add(claim);
    try {
      await sleep(delayMs, undefined, { ref: false });
      const look = (await this.#onKeptConnection(claim)) ?? (await this.#onNewConnection(claim));
      if (look && this.#assignment.heldSince(claimed)) this.#recorder.add(claim, look);
    } catch (error) {
      if (!this.#stopped) this.#registry.reportError('checks', error);
    } finally {
      this.#inFlight.delete(claim);
    }
  }

  async #onKeptConnection(claim: Claim): Promise<Look | undefined> {
    const { uid } = claim.cluster;
    const prober = this.#slow.has(uid) ? undefined : this.#roster.proberOf(claim.cluster);
    const client = BorrowedClient.from(prober);
    if (!client) return undefined;
    const outcome = await this.#look(client, claim);
    if (client.broke) this.#slow.set(uid, true);
    return this.#count(outcome, 'kept');
  }

  /** A cluster that has just stopped answering needs its dials for the rounds. */
  async #onNewConnection(claim: Claim): Promise<Look | undefined> {
    if (this.#stopped || this.#roster.proberOf(claim.cluster)?.inTouch === false) return undefined;
    const outcome = await withClient(
      this.#registry,
      claim.cluster,
      (client) => this.#look(client, claim),
      { admitDial: (...dial) => admitTask(this.#limiter, ...dial) },
    );
    return this.#count(outcome, 'new');
  }

  #look(client: Requester, claim: Claim): Promise<Outcome<{ look: Look }>> {
    const prober = this.#roster.proberOf(claim.cluster);
    const replies = (prober && this.#replies.get(prober)) ?? new ReplyCache();
    if (prober) this.#replies.set(prober, replies);
    return takeLook(this.#registry, client, claim, replies);
  }

  #count(outcome: Outcome<{ look: Look }>, connection: 'kept' | 'new'): Look | undefined {
    if (outcome.reason !== 'Healthy') return undefined;
    this.#looks.inc({ connection });
    return outcome.look;
  }
}
