import type { Registry } from '#registry';
import type { Round, Target } from '#registry/health';
import type { Canary } from './canary.ts';
import type { DialLimiter } from './dial-limiter.ts';
import type { Reconnections } from './reconnections.ts';

/** A round with what only its prober knows. */
export interface ProbedRound extends Round {
  /** How long after its time it started. */
  lagMs: number;
  connection: 'kept' | 'new';
  /** Of the round before. */
  previousReason: string;
  /** How many rounds in a row, this one included, have disagreed with Ready. */
  streak: number;
  /** When the first of those started. */
  streakSince: number;
}

/** Takes what comes of the rounds. */
export interface RoundSink {
  add(round: ProbedRound): void;
  /** A round gave no result. */
  discard(outcome: 'LocalFault' | 'Congested' | 'AwaitingAgent', cause: string): void;
  /** A dial has waited for longer than its timeout, and goes on waiting. */
  doubt?(target: Target): void;
}

export interface ProberParts {
  registry: Registry;
  limiter: DialLimiter;
  reconnections: Reconnections;
  results: RoundSink;
  canary: Canary | undefined;
}
