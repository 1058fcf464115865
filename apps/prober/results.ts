import { Counter, Histogram } from 'prom-client';
import type { Registry } from '#registry';
import { type Round, RoundRecorder, type Share } from '#registry/health';
import { type Metrics, repeat, type Repeating } from '#runtime';
import type { ProbedRound, RoundSink } from './parts.ts';

const FLUSH_MS = 1000;
const URGENT_FLUSH_MS = 50;

/** Gathers rounds and writes them in batches. While the database is away they are dropped. */
export class Results implements RoundSink {
  readonly #registry: Registry;
  readonly #recorder: RoundRecorder;
  readonly #flusher: Repeating;
  readonly #rounds: Counter<'outcome'>;
  readonly #lag: Histogram<'connection'>;
  readonly #heldSince: (time: number) => boolean;
  #pending: Round[] = [];

  /** `heldSince` says whether the prober has had its share from a time until now. */
  constructor(
    registry: Registry,
    metrics: Metrics,
    share: Share,
    heldSince: (time: number) => boolean,
  ) {
    this.#heldSince = heldSince;
    this.#registry = registry;
    this.#recorder = new RoundRecorder(registry, share);
    this.#flusher = repeat('record rounds', FLUSH_MS, registry.log, () => this.#flush());
    this.#rounds = new Counter({
      name: 'rollcall_probe_rounds_total',
      help: 'Probe rounds by outcome. LocalFault, Congested and AwaitingAgent are no result.',
      labelNames: ['outcome'],
      registers: [metrics],
    });
    this.#lag = new Histogram({
      name: 'rollcall_probe_lag_seconds',
      help: 'How long after its time a round started. One on a new connection waits its turn to dial.',
      labelNames: ['connection'],
      buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60],
      registers: [metrics],
    });
  }

  add(round: ProbedRound): void {
    const { lagMs, connection } = round;
    this.#pending.push(round);
    this.#rounds.inc({ outcome: round.reason });
    this.#lag.observe({ connection }, lagMs / 1000);
    const { reason, intervalMs } = round.target;
    if (round.reason !== reason) this.#flusher.hurry(URGENT_FLUSH_MS);
    else if (intervalMs < FLUSH_MS) this.#flusher.hurry(intervalMs);
  }

  discard(outcome: 'LocalFault' | 'Congested' | 'AwaitingAgent', cause: string): void {
    this.#rounds.inc({ outcome });
    this.#registry.log.debug({ cause }, 'a round gave no result');
  }

  async stop(): Promise<void> {
    await this.#flusher.stop();
    await this.#flush().finally(() => this.#recorder.stop());
  }

  async #flush(): Promise<void> {
    const rounds = this.#pending.filter(({ started }) => this.#heldSince(started));
    this.#pending = [];
    await this.#recorder.record(rounds);
  }
}
