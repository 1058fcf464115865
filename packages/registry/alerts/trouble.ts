import type { Alert, ConditionState, ConditionType } from '#contract';

/** An alert, before any subscription's rules or any silence. */
export interface Trouble {
  since: string;
  /** Since when it has been seen without a break. Null while an Unknown hides it. */
  seenSince: string | null;
  reason: string;
  message: string;
}

export type Troubles = Partial<Record<ConditionType, Trouble>>;
export type AlertCondition = Alert['condition'];

const ALARMING_UNKNOWNS = ['HeartbeatStale', 'CredentialUnavailable'];

/**
 * True ends a trouble, and Unknown does not. ExpiryUnknown is the exception: it follows only when
 * the credential that was expiring is gone.
 */
export function nextTrouble(
  current: Trouble | undefined,
  { status, reason, message, blind, lastTransitionTime }: Omit<ConditionState, 'type'>,
): Trouble | undefined {
  if (status === 'True' || reason === 'ExpiryUnknown') return undefined;
  if (status === 'Unknown' && (blind || !ALARMING_UNKNOWNS.includes(reason))) {
    return current && { ...current, seenSince: null };
  }
  const { since = lastTransitionTime, seenSince } = current ?? {};
  return { since, seenSince: seenSince ?? lastTransitionTime, reason, message };
}

export function withTrouble(troubles: Troubles, condition: ConditionState): Troubles {
  const { [condition.type]: current, ...others } = troubles;
  const next = nextTrouble(current, condition);
  return next ? { ...others, [condition.type]: next } : others;
}

export const blindMessage = (reason: string): string =>
  reason === 'ProberOffline'
    ? 'A prober has lost its own network, so the state of its clusters is not known.'
    : 'No prober is calling some or all clusters, so their state is not known.';
