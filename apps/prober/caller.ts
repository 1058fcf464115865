import { isDeepStrictEqual } from 'node:util';
import { ClusterLink } from '#kube';
import type { AddressPolicy } from '#outbound';
import type { Registry } from '#registry';
import { openCredential } from '#registry/clusters';
import {
  CONFIRMATION_GAP_MS,
  hastenInventory,
  type RoundReason,
  type Target,
} from '#registry/health';
import type { Canary } from './canary.ts';
import type { DialGate } from './dial-gate.ts';
import type { Results } from './results.ts';

export interface CallerParts {
  registry: Registry;
  gate: DialGate;
  results: Results;
  canary: Canary | undefined;
}

interface Answer {
  reason: RoundReason | 'LocalFault';
  message: string;
  version?: string;
}

const OVERTAKEN: Answer = { reason: 'LocalFault', message: 'The cluster was rotated or removed' };

const OFFLINE: Answer = {
  reason: 'ProberOffline',
  message: 'The prober reaches none of its canary URLs.',
};

/** Calls one cluster over one kept connection, one round at a time. */
export class Caller {
  target: Target;
  /** Whether its round is held at the gate. */
  waiting = false;
  readonly #parts: CallerParts;
  #policy: AddressPolicy;
  #link: ClusterLink | undefined;
  #busy = false;
  #closed = false;
  #lastStart = 0;
  #followUps = 0;
  #followUp: NodeJS.Timeout | undefined;

  constructor(parts: CallerParts, target: Target, policy: AddressPolicy) {
    this.#parts = parts;
    this.target = target;
    this.#policy = policy;
  }

  get warmLink(): ClusterLink | undefined {
    return this.#link?.warm ? this.#link : undefined;
  }

  /** A new credential or policy takes effect on the next round, over a new connection. */
  update(target: Target, policy: AddressPolicy): void {
    const same =
      target.generation === this.target.generation && isDeepStrictEqual(policy, this.#policy);
    if (!same) this.#hangUp();
    this.target = target;
    this.#policy = policy;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#followUp);
    this.#hangUp();
  }

  /** Starts a round that was due at `due`, unless one is in flight or has only just started. */
  call(due: number): void {
    const { clock, log } = this.#parts.registry;
    if (this.#busy || Math.abs(clock.now() - this.#lastStart) < this.target.leastGapMs) return;
    this.#busy = true;
    clearTimeout(this.#followUp);
    this.#round(due).catch((err: unknown) => log.debug({ err }, 'round failed'));
  }

  async #round(due: number): Promise<void> {
    const { registry, results } = this.#parts;
    const connection = this.warmLink ? 'kept' : 'new';
    let answer: Answer;
    let target: Target;
    let ended: number;
    try {
      if (connection === 'new') await this.#passGate();
      target = this.target;
      const link = this.#link ?? (await this.#open());
      this.#lastStart = registry.clock.now();
      answer = link instanceof ClusterLink ? await link.probe(target.timeoutMs) : link;
      ended = Math.max(this.#lastStart, registry.clock.now());
      if (link instanceof ClusterLink && answer.reason !== 'Healthy')
        answer = await this.#blame(answer);
    } finally {
      this.#busy = false;
    }

    const { reason, message, version } = answer;
    if (reason === 'LocalFault') return results.discard(message);
    const started = this.#lastStart;
    results.add({ target, started, ended, reason, message }, started - due, connection);
    this.#planFollowUp(reason);
    if (version !== undefined && version !== target.version)
      await hastenInventory(registry, target.uid);
  }

  /** A failure that would be news needs a fresh word from the canary. A known one does not. */
  async #blame(failure: Answer): Promise<Answer> {
    const { canary } = this.#parts;
    if (!canary || failure.reason === 'LocalFault') return failure;
    const { reason, intervalMs, leastGapMs } = this.target;
    const known = reason === failure.reason || reason === 'ProberOffline';
    return (await canary.answers(known ? intervalMs : leastGapMs)) ? failure : OFFLINE;
  }

  async #passGate(): Promise<void> {
    this.waiting = true;
    await this.#parts.gate.admit(this.#followUps > 0 ? 'confirmation' : 'round');
    this.waiting = false;
  }

  async #open(): Promise<ClusterLink | Answer> {
    if (this.#closed) return OVERTAKEN;
    const opened = await openCredential(this.#parts.registry, this.target);
    if ('problem' in opened) return { reason: 'CredentialUnavailable', message: opened.problem };
    if (this.#closed || opened.generation !== this.target.generation) return OVERTAKEN;
    return (this.#link = new ClusterLink(
      opened.value.connection,
      this.#policy,
      this.#parts.registry.signer,
    ));
  }

  /** While a change is unconfirmed the next round comes early, though not for ever if it flaps. */
  #planFollowUp(reason: RoundReason): void {
    this.#followUps = reason === this.target.reason ? 0 : this.#followUps + 1;
    if (this.#followUps === 0 || this.#followUps > 2 * this.target.failureThreshold) return;
    const due = this.#lastStart + CONFIRMATION_GAP_MS;
    const { clock } = this.#parts.registry;
    this.#followUp = setTimeout(
      () => {
        if (reason === this.target.reason) this.#followUps = 0;
        else this.call(clock.now());
      },
      Math.max(0, due - clock.now()),
    ).unref();
  }

  #hangUp(): void {
    this.#link?.close();
    this.#link = undefined;
  }
}
