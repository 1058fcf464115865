import type { ConditionStatus } from '#contract';
import type { Verdict } from './conditions.ts';

/** Heartbeats store the index of their reason, so new reasons go at the end. */
export const roundReasons = [
  'Healthy',
  'ConnectionRefused',
  'ConnectionReset',
  'Timeout',
  'NameNotResolved',
  'TLSError',
  'Unauthorized',
  'Forbidden',
  'ControlPlaneUnhealthy',
  'UnexpectedResponse',
  'AddressNotAllowed',
  'CredentialUnavailable',
  'ProberOffline',
  'Throttled',
  'AgentNotJoined',
  'AgentDisconnected',
  'AgentUnreachable',
] as const;

export type RoundReason = (typeof roundReasons)[number];
export type ReadyReason = RoundReason | 'HeartbeatStale';

const SUCCESS_THRESHOLD = 2;

const UNKNOWN: readonly string[] = [
  'HeartbeatStale',
  'CredentialUnavailable',
  'ProberOffline',
  'Throttled',
  'AgentNotJoined',
  'AgentDisconnected',
  'AgentUnreachable',
];

export function statusOf(reason: string): ConditionStatus {
  if (reason === 'Healthy') return 'True';
  return UNKNOWN.includes(reason) ? 'Unknown' : 'False';
}

/**
 * Whether a round's reason may be due to the prober or its path, so that another prober could do
 * better. An agent's absence is the same for all, and a cluster that throttles wants no more callers.
 */
export const dependsOnProber = (reason: RoundReason): boolean =>
  !['Healthy', 'Throttled', 'AgentNotJoined', 'AgentDisconnected'].includes(reason);

export function readyVerdict(reason: ReadyReason, message: string): Verdict {
  const verdict: Verdict = { type: 'Ready', status: statusOf(reason), reason, message };
  // Rounds tell an agent that Rollcall cannot reach from one that has left. Ready does so by `blind`.
  if (reason === 'AgentUnreachable')
    return { ...verdict, reason: 'AgentDisconnected', blind: true };
  return reason === 'ProberOffline' ? { ...verdict, blind: true } : verdict;
}

/** The settled reason of Ready, and the run of rounds that disagree with it. */
export interface Readiness {
  reason: string;
  /** What the run is of: one reason, or `FAILING`. */
  streak_key: string;
  streak: number;
  /** In a run of `FAILING`, how many of its rounds were Unknown and not False. */
  unknown_streak: number;
}

const FAILING = 'Failing';

/** What a round adds to a run. */
export interface Evidence {
  reason: RoundReason;
  /** How many rounds it stands for, if more than one. */
  weight?: number;
  /**
   * Set while its prober has seen fewer failures in a row than the threshold. Probers report out of
   * order, so a run that several share may hide a good round, and must be twice as long.
   */
  unconfirmed?: boolean;
}

/**
 * Counts one round. Until Ready is False, every failure joins one run that only the settled reason
 * ends, and the first status to reach the threshold within it wins. So failures that alternate
 * cannot keep Ready True, and False always rests on a threshold of the cluster's own failures.
 * Once Ready is False, only a run of one new reason replaces the old.
 */
export function countRound(
  state: Readiness,
  { reason, weight = 1, unconfirmed = false }: Evidence,
  failureThreshold: number,
): Readiness {
  const settled = { reason, streak_key: '', streak: 0, unknown_streak: 0 };
  if (reason === state.reason) return settled;
  const key = reason !== 'Healthy' && statusOf(state.reason) !== 'False' ? FAILING : reason;
  const before = key === state.streak_key ? state : settled;
  const unknown = statusOf(reason) === 'Unknown';
  const streak = before.streak + weight;
  const unknownStreak = before.unknown_streak + (unknown ? weight : 0);
  const failures = unconfirmed ? 2 * failureThreshold : failureThreshold;
  const needed = reason === 'Healthy' ? SUCCESS_THRESHOLD : failures;
  if ((unknown ? unknownStreak : streak - unknownStreak) >= needed) return settled;
  return { reason: state.reason, streak_key: key, streak, unknown_streak: unknownStreak };
}
