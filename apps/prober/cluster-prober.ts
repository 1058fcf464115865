import { isDeepStrictEqual } from 'node:util';
import { type ClusterClient, type Failure, type ProbeOutcome, ReadinessProbe } from '#kube';
import type { AddressPolicy } from '#outbound';
import { createClient, openCredential } from '#registry/connect';
import {
  type AgentWait,
  blame,
  type Blame,
  blameAbsence,
  scheduleInventoryNow,
  isCongested,
  type RoundReason,
  statusOf,
  type Target,
} from '#registry/health';
import { ClusterDials } from './cluster-dials.ts';
import type { DialPurpose } from './dial-limiter.ts';
import type { ProberParts } from './parts.ts';
import { agentRetryMs, confirmationGapMs, recordingMs, retryMs } from './round-waits.ts';
import { TimeoutExplainer } from './timeout-explainer.ts';

const LONGEST_RETRY_AFTER_MS = 60_000;
/** A cluster that keeps answering with one failure is asked on a new connection this often. */
const FAILING_CONNECTION_MS = 30_000;

const ROUND_THREW: Failure = { reason: 'LocalFault', message: 'The round failed in the prober' };

/** Probes one cluster over one kept connection, one round at a time. */
export class ClusterProber {
  target: Target;
  readonly #parts: ProberParts;
  readonly #dials: ClusterDials;
  #policy: AddressPolicy;
  #probe: ReadinessProbe | undefined;
  #explainer: TimeoutExplainer | undefined;
  #busy = false;
  #closed = false;
  /** When the last round started, or its last dial did. */
  #started = 0;
  #lastDialled = 0;
  #latencyMs = 0;
  /** The last result's reason. Until there is one, the log's. */
  #lastReason: string;
  /** Since when Rollcall has learned nothing of the cluster, though it tried. */
  #withoutResultSince: number | undefined;
  /** Set while the cluster's agent is absent. */
  #agentWait: AgentWait | undefined;
  /** Whether the last round gave no result, because the agent may be about to return. */
  #awaitsAgent = false;
  /** When a connection was first reset, since the last healthy round. */
  #resetSince: number | undefined;
  /** How many rounds have given no result since the last that did. */
  #discarded = 0;
  /** Until when the cluster has asked to be left alone. */
  #retryAfter = 0;
  /** How many of its rounds in a row have disagreed with Ready. */
  #streak = 0;
  #streakSince = 0;
  /** Whether another prober holds an alert back for the next result. */
  #isUrgent = false;
  #nextRound: NodeJS.Timeout | undefined;

  constructor(parts: ProberParts, target: Target, policy: AddressPolicy) {
    this.#parts = parts;
    this.#dials = new ClusterDials(parts.limiter, parts.reconnections);
    this.target = target;
    this.#policy = policy;
    this.#lastReason = target.reason;
  }

  /** Whether results are held up for a reason that this prober knows, and will report if it lasts. */
  get delayed(): boolean {
    const now = this.#parts.registry.clock.now();
    const slowSteps = this.#busy && now - this.#started > this.target.timeoutMs;
    const withoutResult = this.#withoutResultSince !== undefined || this.#awaitsAgent;
    return this.#dials.pending || slowSteps || withoutResult || now < this.#retryAfter;
  }

  /** Whether it waits for a connection on a path that lets others through, though late. */
  get congested(): boolean {
    return isCongested(this.#dials.traffic);
  }

  /** Whether the last round was healthy. After a start, that waits for a round that comes soon. */
  get inTouch(): boolean {
    const awaitsRound =
      this.#started === 0 && this.target.intervalMs <= this.#parts.registry.settings.checkInterval;
    return this.#lastReason === 'Healthy' && !this.delayed && !awaitsRound;
  }

  /** The kept connection, if it is open and its last round was healthy. */
  get keptClient(): ClusterClient | undefined {
    const client = this.#probe?.client;
    return client?.warm && this.#lastReason === 'Healthy' ? client : undefined;
  }

  /** The usual time between the end of a round and the start of the next. */
  get pauseMs(): number {
    return this.target.intervalMs - this.#latencyMs;
  }

  /** How long it will be until the next round needs the connection. */
  get idleForMs(): number {
    if (this.#busy) return 0;
    return this.#started + this.target.intervalMs - this.#parts.registry.clock.now();
  }

  /** Its connections are no part of the traffic on the prober's own path. */
  get #hasAgent(): boolean {
    return this.#probe?.client.connection.agent !== undefined;
  }

  /** A new credential or policy takes effect on the next round, over a new connection. */
  update(target: Target, policy: AddressPolicy): void {
    const same =
      target.generation === this.target.generation && isDeepStrictEqual(policy, this.#policy);
    if (!same) this.#disconnect();
    this.target = target;
    this.#policy = policy;
    if (this.#dialPurpose() === 'retry') this.#dials.giveUp();
  }

  /** Starts a round as soon as it may, for which another prober waits. If `urgent`, its dials go first. */
  startAwaitedRound(urgent: boolean): void {
    this.#isUrgent = urgent;
    if (this.#busy) return;
    clearTimeout(this.#nextRound);
    const now = this.#parts.registry.clock.now();
    this.#planRound(this.#started + this.target.leastGapMs - now, () => true);
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#nextRound);
    this.#disconnect();
  }

  /** Starts a round that was due at `due`, unless one is in flight or it is too soon for another. */
  startRound(due: number): void {
    const { clock, reportError } = this.#parts.registry;
    const now = clock.now();
    if (this.#busy || this.#closed || now < this.#retryAfter) return;
    if (Math.abs(now - this.#started) < this.target.leastGapMs) return;
    this.#busy = true;
    clearTimeout(this.#nextRound);
    this.#round(due).catch((error: unknown) => reportError('probe', error));
  }

  async #round(due: number): Promise<void> {
    const { registry, results } = this.#parts;
    const { target } = this;
    const policy = this.#policy;
    const began = (this.#started = registry.clock.now());
    let outcome: ProbeOutcome | undefined;
    let ended: number;
    let verdict: Blame | undefined;
    try {
      outcome = await this.#ask().catch((error: unknown) => {
        registry.reportError('probe', error);
        return ROUND_THREW;
      });
      ended = Math.max(this.#started, registry.clock.now());
      if (outcome && outcome.reason !== 'Healthy')
        verdict = await this.#blame(outcome, this.#lastDialled < began);
    } finally {
      this.#busy = false;
    }
    if (!outcome || this.#changedSince(target, policy)) return;

    if (outcome.reason !== 'AgentDisconnected' && outcome.reason !== 'LocalFault')
      this.#agentWait = undefined;
    this.#awaitsAgent = outcome.reason === 'AgentDisconnected' && !verdict?.result;
    if (this.#awaitsAgent) return this.#awaitAgent(outcome.message);
    if (verdict && !verdict.result) return this.#retry(verdict, outcome.message);
    const { reason, message } = verdict?.result ?? { reason: 'Healthy', message: '' };
    const started = this.#started;
    const pauseMs = Math.min(outcome.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS);
    this.#retryAfter = pauseMs > 0 ? ended + pauseMs : 0;
    this.#latencyMs = ended - started;
    const previousReason = this.#lastReason;
    this.#lastReason = reason;
    if (reason !== 'ProberOffline') this.#withoutResultSince = undefined;
    const weight = this.#weightOf(reason, pauseMs);
    this.#discarded = 0;
    this.#isUrgent = false;
    if (this.#streak === 0) this.#streakSince = started;
    this.#streak = reason === this.target.reason ? 0 : this.#streak + weight;
    const unconfirmed = this.#streak < target.failureThreshold;
    results.add({
      target: this.target,
      started,
      ended,
      reason,
      message,
      weight,
      unconfirmed,
      lagMs: started - due,
      connection: this.#lastDialled >= began ? 'new' : 'kept',
      previousReason,
      streak: this.#streak,
      streakSince: this.#streakSince,
    });
    this.#planFollowUp(reason);
    if (outcome.reason === 'Healthy' && outcome.version && outcome.version !== target.version)
      await scheduleInventoryNow(registry, target.uid);
  }

  /** How many rounds a result stands for. */
  #weightOf(reason: RoundReason, pauseMs: number): number {
    // A cluster that asks for a long pause cannot be asked to confirm that it is throttling.
    if (pauseMs > this.target.intervalMs) return this.target.failureThreshold;
    // The wait for the agent has confirmed these already.
    if (reason.startsWith('Agent')) return this.target.failureThreshold;
    if (reason === 'ProberOffline') return 1 + this.#discarded;
    return reason === 'Timeout' ? Math.max(1, this.#dials.timeouts) : 1;
  }

  #changedSince(target: Target, policy: AddressPolicy): boolean {
    const samePolicy = policy === this.#policy || isDeepStrictEqual(policy, this.#policy);
    return this.#closed || !samePolicy || target.generation !== this.target.generation;
  }

  /** Probes the cluster once. Returns undefined if it was rotated or removed before that. */
  async #ask(): Promise<ProbeOutcome | undefined> {
    const probe = this.#probe ?? (await this.#open());
    if (!(probe instanceof ReadinessProbe)) return probe;
    const { timeoutMs } = this.target;
    if (this.#lastReason !== 'Healthy') this.#makeIndependent(probe.client);

    const { connections, cuts } = probe.client;
    this.#dials.timeouts = 0;
    const outcome = await probe.run(timeoutMs);
    this.#noteResets(outcome, probe.client.cuts > cuts);
    // On a kept connection, a timeout may only mean that a NAT has forgotten it.
    if (outcome.reason !== 'Timeout' || probe.client.connections === connections) {
      this.#explainer?.close();
      this.#explainer = undefined;
      return outcome;
    }
    this.#explainer ??= new TimeoutExplainer(this.#parts.limiter);
    return this.#explainer.explain(outcome, probe.client, timeoutMs);
  }

  #noteResets({ reason }: ProbeOutcome, keptConnectionWasCut: boolean): void {
    const { reconnections, registry } = this.#parts;
    const reset = reason === 'ConnectionReset';
    if (reason === 'Healthy') this.#resetSince = undefined;
    if (reset) this.#resetSince ??= registry.clock.now();
    const knownDown = statusOf(this.target.reason) === 'False';
    if ((reset || keptConnectionWasCut) && !knownDown && !this.#hasAgent)
      reconnections.noteCut(this);
  }

  /** Asking one sick replica three times, or reading one plugin's failure, is one observation. */
  #makeIndependent(client: ClusterClient): void {
    const confirming = this.#lastReason !== this.target.reason;
    if (confirming || this.#started - this.#lastDialled > FAILING_CONNECTION_MS) client.reconnect();
    if (confirming && this.#lastReason === 'CredentialUnavailable') client.forgetSecret();
  }

  async #open(): Promise<ReadinessProbe | Failure | undefined> {
    const { registry } = this.#parts;
    const opened = await openCredential(registry, this.target);
    if ('problem' in opened) return { reason: 'CredentialUnavailable', message: opened.problem };
    if (this.#closed || opened.generation !== this.target.generation) return undefined;
    const client = createClient(registry, opened.value.connection, this.#policy, {
      onDial: () => (this.#started = this.#lastDialled = registry.clock.now()),
      admitDial: (destination, timeoutMs) => {
        const [purpose, failedRounds] = [this.#dialPurpose(), this.#streak];
        const onSilence = (): void => this.#parts.results.doubt?.(this.target);
        return this.#dials.admit({ purpose, destination, timeoutMs, failedRounds, onSilence });
      },
      extraAnswerTimeMs: () => {
        const { failureThreshold, timeoutMs } = this.target;
        const confirming = this.#lastReason === 'Timeout' && this.#streak > 0;
        const roundsToConfirm = confirming ? failureThreshold - this.#streak : 0;
        return this.#dials.extraAnswerTimeMs(roundsToConfirm, timeoutMs);
      },
    });
    return (this.#probe = new ReadinessProbe(client));
  }

  #dialPurpose(): DialPurpose {
    if (this.#isUrgent) return 'confirmation';
    const [settled, last] = [this.target.reason, this.#lastReason];
    if (statusOf(settled) === 'False' && statusOf(last) === 'False') return 'retry';
    return last === settled && this.#dials.failures === 0 ? 'round' : 'confirmation';
  }

  async #blame(failure: Failure, keptConnection: boolean): Promise<Blame> {
    const { canary, reconnections, registry } = this.#parts;
    const { reason, intervalMs, leastGapMs, failureThreshold } = this.target;
    // A failure that would be news needs a fresh word from the canary. A known one does not.
    const known = reason === failure.reason || reason === 'ProberOffline';
    const canaryAnswers = (await canary?.answers(known ? intervalMs : leastGapMs)) ?? true;
    const now = registry.clock.now();
    if (failure.absence) {
      const seen = {
        now,
        wait: this.#agentWait,
        settled: reason,
        canaryAnswers,
        traffic: reconnections.traffic,
      };
      const { wait, ...verdict } = blameAbsence(failure.absence, failure.message, seen);
      this.#agentWait = wait;
      return verdict;
    }
    // A refusal is seldom a narrow path's, and dialling again for each would slow a large outage's alerts.
    const isSecondOpinion = this.#isUrgent && failure.reason !== 'ConnectionRefused';
    return blame(failure, {
      keptConnection,
      failedDials: this.#dials.failures,
      decides: isSecondOpinion || this.#streak + 1 >= failureThreshold,
      traffic: this.#dials.traffic,
      clustersCut: reconnections.clustersCut,
      resetForMs: this.#resetSince === undefined ? undefined : now - this.#resetSince,
      canaryAnswers,
      withoutResultMs: now - (this.#withoutResultSince ?? this.#started),
      blindAfterMs: registry.settings.staleAfter / 2,
    });
  }

  #retry({ cause }: Blame, message: string): void {
    this.#withoutResultSince ??= this.#started;
    this.#discarded += 1;
    if (cause === 'path' && !this.#hasAgent) this.#dials.join();
    this.#parts.results.discard(cause === 'path' ? 'Congested' : 'LocalFault', message);
    this.#planRound(retryMs(cause), () => true);
  }

  #awaitAgent(message: string): void {
    this.#withoutResultSince = undefined;
    this.#parts.results.discard('AwaitingAgent', message);
    const leftMs = (this.#agentWait?.until ?? 0) - this.#parts.registry.clock.now();
    this.#planRound(agentRetryMs(leftMs, this.target.leastGapMs), () => true);
  }

  /**
   * While a change is unconfirmed the next round comes early. The rounds so far may have been lost
   * to a failed write, so they only slow down, and a long interval cannot keep a dead cluster True.
   */
  #planFollowUp(reason: RoundReason): void {
    const unconfirmed = () => reason !== this.target.reason;
    if (this.#streak === 0) return;
    const { failureThreshold } = this.target;
    const gapMs = confirmationGapMs(this.#dials.traffic);
    const now = this.#parts.registry.clock.now();
    const recording =
      this.#streak >= failureThreshold ? now + recordingMs(this.#streak, failureThreshold) : 0;
    const due = Math.max(this.#started + gapMs, this.#retryAfter, recording);
    this.#planRound(due - now, () => {
      if (!unconfirmed()) this.#streak = 0;
      return unconfirmed();
    });
  }

  #planRound(waitMs: number, stillWanted: () => boolean): void {
    const start = () => stillWanted() && this.startRound(this.#parts.registry.clock.now());
    this.#nextRound = setTimeout(start, Math.max(0, waitMs) + 1).unref();
  }

  #disconnect(): void {
    this.#probe?.client.close();
    this.#explainer?.close();
    this.#probe = this.#explainer = undefined;
    this.#dials.giveUp();
    this.#dials.failures = 0;
    this.#lastReason = 'Healthy';
    this.#retryAfter = 0;
  }
}
