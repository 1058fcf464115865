import { Counter } from 'prom-client';
import type { Registry } from '#registry';
import { dependsOnProber, type Peer, type Round, statusOf, type Target } from '#registry/health';
import { type Metrics, repeat, type Repeating } from '#runtime';
import type { Lease } from './lease.ts';
import type { Mailbox, Message } from './mailbox.ts';
import { badPathIn, type Mover } from './mover.ts';

/** A prober that works says within this time that it is trying. Its answer gets this much slack too. */
const REPLY_MS = 1000;
/** A prober on a congested path may ask for more time for this long. */
const LONGEST_TRYING_MS = 30_000;
/** No round waits for an opinion for longer. */
export const LONGEST_WAIT_MS = 120_000;
/** A cluster that keeps failing gets a new opinion after this many staleness limits, doubling up to the most. */
const ASK_AGAIN_AFTER = { first: 0.5, most: 4 };
const REVIEW_MS = 30_000;
const REVIEW_GAP_MS = 50;

interface Opinion {
  target: Target;
  peer: string;
  askedAt: number;
  /** For how long it is good. */
  lifeMs: number;
  answer?: 'trying' | 'reached' | 'failed';
  answeredAt: number;
  /** Each records a round that would have changed Ready. */
  held: (() => void)[];
}

/** Prefers a prober with no bad path to the cluster, and another location. Clusters spread over equals. */
function choosePeer(peers: Peer[], ownLocation: string, { id, badPath }: Target): Peer | undefined {
  const drawbacks = (peer: Peer): number =>
    4 * Number(peer.id === badPath?.prober) +
    2 * Number(peer.location === ownLocation) +
    Number(peer.location === badPath?.location);
  const least = Math.min(...peers.map(drawbacks));
  const best = peers.filter((peer) => drawbacks(peer) === least);
  return best[id % best.length];
}

/**
 * Has another prober try a cluster before this one's failures change Ready. It asks at the first
 * failure, so the answer is usually there before the deciding round, and delays no alert.
 */
export class SecondOpinions {
  readonly #registry: Registry;
  readonly #lease: Lease;
  readonly #mailbox: Mailbox;
  readonly #mover: Mover;
  readonly #opinions = new Map<number, Opinion>();
  /** When each prober last reached a cluster that this one had failed to. */
  readonly #lastReached = new Map<string, number>();
  readonly #reviewer: Repeating;
  readonly #outcomes: Counter<'outcome'>;

  constructor(registry: Registry, lease: Lease, mailbox: Mailbox, mover: Mover, metrics: Metrics) {
    this.#registry = registry;
    this.#lease = lease;
    this.#mailbox = mailbox;
    this.#mover = mover;
    this.#reviewer = repeat('review second opinions', REVIEW_MS, registry.log, () =>
      Promise.resolve(this.#review()),
    );
    this.#outcomes = new Counter({
      name: 'rollcall_second_opinions_total',
      help: 'Answers of other probers about clusters that failed here: reached, failed, or late for one that was not waited for.',
      labelNames: ['outcome'],
      registers: [metrics],
    });
  }

  /** Whether a round of the cluster waits for an opinion. */
  holdsBack(id: number): boolean {
    return Boolean(this.#opinions.get(id)?.held.length);
  }

  /** Asks about a cluster, unless it has an opinion or there is nobody to ask. One opinion serves a whole change. */
  ask(target: Target, isSettled = false): Opinion | undefined {
    const { clock, settings } = this.#registry;
    const now = clock.now();
    const { staying, location } = this.#lease;
    const known = this.#opinions.get(target.id);
    const isCurrent =
      known?.target.generation === target.generation &&
      staying.some(({ id }) => id === known.peer) &&
      (!isSettled || now < Math.max(known.askedAt + known.lifeMs, this.#deadlineOf(known)));
    if (isCurrent) return known;
    this.#withdraw(target.id);
    const peer = choosePeer(staying, location, target)?.id;
    if (peer === undefined) return undefined;
    const { id, org, name } = target;
    this.#mailbox.to(peer).asks.push({ id, org, name });
    const { first, most } = ASK_AGAIN_AFTER;
    const lifeMs = Math.min(
      known ? 2 * known.lifeMs : first * settings.staleAfter,
      most * settings.staleAfter,
    );
    const opinion = { target, peer, askedAt: now, lifeMs, answeredAt: now, held: [] };
    this.#opinions.set(id, opinion);
    return opinion;
  }

  /** Calls `record` for a round of an own cluster: now, when no opinion contradicts it, or never. */
  screen(round: Round, record: () => void): void {
    const { target, reason, started } = round;
    if (reason === 'Healthy') this.#withdraw(target.id);
    const isSettled = reason === target.reason || statusOf(target.reason) === 'False';
    const opinion = dependsOnProber(reason) ? this.ask(target, isSettled) : undefined;
    if (!opinion) return record();

    const decides = !isSettled && !round.unconfirmed;
    // Only a failure after the other's success shows a bad path. Else the cluster may have recovered.
    if ((decides || isSettled) && opinion.answer === 'reached' && started >= opinion.answeredAt) {
      const detour = {
        prober: opinion.peer,
        successor: null,
        badPath: badPathIn(round, this.#lease),
      };
      this.#mover.move(target, detour, () => this.#opinions.delete(target.id));
    }
    const waitMs = this.#deadlineOf(opinion) - this.#registry.clock.now();
    if (decides) opinion.held.push(record);
    else record();
    if (waitMs <= 0) this.#letStand(opinion);
    else if (decides) this.#reviewer.hurry(waitMs);
  }

  /** Takes another prober's answers. */
  hear(message: Message): void {
    const now = this.#registry.clock.now();
    for (const answer of ['trying', 'reached', 'failed'] as const) {
      for (const id of message[answer]) {
        const opinion = this.#opinions.get(id);
        if (opinion?.peer !== message.from) continue;
        const hasResult = opinion.answer === 'reached' || opinion.answer === 'failed';
        if (answer === 'trying' && hasResult) continue;
        opinion.answer = answer;
        opinion.answeredAt = now;
        if (answer !== 'trying') this.#outcomes.inc({ outcome: answer });
        if (answer === 'reached') this.#lastReached.set(message.from, now);
        if (answer === 'failed') this.#letStand(opinion);
      }
    }
  }

  stop(): Promise<void> {
    for (const id of this.#opinions.keys()) this.#withdraw(id);
    return this.#reviewer.stop();
  }

  /** A prober that keeps reaching what this one cannot has a whole location to get through. */
  #deadlineOf({ target, peer, askedAt, answer, answeredAt }: Opinion): number {
    if (answer === 'failed') return -Infinity;
    const latest = askedAt + LONGEST_WAIT_MS;
    if (answer === 'reached') return latest;
    const attemptMs = Math.max(target.timeoutMs, this.#lease.renewEveryMs) + REPLY_MS;
    // A prober with a bad path will most likely fail again, and must not hold up each real outage.
    const isPromising = answer === 'trying' && peer !== target.badPath?.prober;
    const triedAt = Math.min(answeredAt, askedAt + LONGEST_TRYING_MS);
    const usual = isPromising ? triedAt + attemptMs : askedAt + REPLY_MS;
    return Math.min(latest, Math.max(usual, (this.#lastReached.get(peer) ?? 0) + attemptMs));
  }

  #letStand(opinion: Opinion): void {
    const held = opinion.held.splice(0);
    if (held.length > 0 && opinion.answer !== 'failed') this.#outcomes.inc({ outcome: 'late' });
    for (const record of held) record();
  }

  #withdraw(id: number): void {
    const opinion = this.#opinions.get(id);
    if (!opinion) return;
    this.#opinions.delete(id);
    const isTrying = opinion.answer !== 'failed';
    if (!isTrying || !this.#lease.staying.some((peer) => peer.id === opinion.peer)) return;
    const message = this.#mailbox.to(opinion.peer);
    message.asks = message.asks.filter((cluster) => cluster.id !== id);
    message.withdrawn.push(id);
  }

  /** Records the rounds that have waited in vain, and forgets clusters that have moved or gone. */
  #review(): void {
    const { clock, settings } = this.#registry;
    const now = clock.now();
    const oldest = now - Math.max(LONGEST_WAIT_MS, 2 * ASK_AGAIN_AFTER.most * settings.staleAfter);
    for (const [id, opinion] of this.#opinions) {
      const waitMs = this.#deadlineOf(opinion) - now;
      if (waitMs <= 0) this.#letStand(opinion);
      else if (opinion.held.length > 0) this.#reviewer.hurry(Math.max(waitMs, REVIEW_GAP_MS));
      if (opinion.askedAt < oldest) this.#opinions.delete(id);
    }
    for (const [peer, at] of this.#lastReached) if (at < oldest) this.#lastReached.delete(peer);
  }
}
