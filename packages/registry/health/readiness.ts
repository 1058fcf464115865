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
] as const;

export type RoundReason = (typeof roundReasons)[number];
export type ReadyReason = RoundReason | 'HeartbeatStale';

const SUCCESS_THRESHOLD = 2;

const UNKNOWN: readonly string[] = ['HeartbeatStale', 'CredentialUnavailable', 'ProberOffline'];

function statusOf(reason: string): ConditionStatus {
  if (reason === 'Healthy') return 'True';
  return UNKNOWN.includes(reason) ? 'Unknown' : 'False';
}

export function readyVerdict(reason: ReadyReason, message: string): Verdict {
  const verdict: Verdict = { type: 'Ready', status: statusOf(reason), reason, message };
  return reason === 'ProberOffline' ? { ...verdict, blind: true } : verdict;
}

/** The settled reason of Ready, and the run of rounds that disagree with it. */
export interface Readiness {
  reason: string;
  streak_key: string;
  streak: number;
}

/**
 * Counts one round. Failures of any reason add up to turn Ready False; once it is False, only a
 * run of one new reason replaces the old.
 */
export function countRound(
  state: Readiness,
  reason: RoundReason,
  failureThreshold: number,
): Readiness {
  const settled = { reason, streak_key: '', streak: 0 };
  if (reason === state.reason) return settled;
  const turnsFalse = statusOf(reason) === 'False' && statusOf(state.reason) !== 'False';
  const key = turnsFalse ? 'False' : reason;
  const streak = key === state.streak_key ? state.streak + 1 : 1;
  const needed = reason === 'Healthy' ? SUCCESS_THRESHOLD : failureThreshold;
  return streak >= needed ? settled : { reason: state.reason, streak_key: key, streak };
}
