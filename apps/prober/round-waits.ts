// How long a cluster's prober waits before a round that the schedule did not ask for.
import { type Blame, CONFIRMATION_GAP_MS, type DialTraffic, isCrowded } from '#registry/health';

/** A round with no result is tried again after about this long, by its cause. */
const RETRY_MS = { path: 1000, rollcall: 5000 };
/** An absent agent is looked for this often, unless the regular round comes first. */
const AGENT_RETRY_MS = 6000;
/** After enough failures, the next is asked for only if Ready has not changed within this time. */
const RECORDING_MS = 3000;
/** When twice as many have not changed it, rounds come this far apart, or at the interval. */
const UNRECORDED_MS = 30_000;

/** After a round with no result. */
export const retryMs = (cause: Blame['cause']): number =>
  RETRY_MS[cause === 'path' ? 'path' : 'rollcall'] * (0.5 + Math.random());

/** While an absent agent has `leftMs` to return. */
export const agentRetryMs = (leftMs: number, leastGapMs: number): number =>
  Math.max(Math.min(AGENT_RETRY_MS, leftMs), leastGapMs);

/** From the start of a round to the start of the one that confirms it. */
export function confirmationGapMs(traffic: DialTraffic): number {
  // A crowd that dialled again in one burst would lose to a rate limit just as before.
  const jitter = isCrowded(traffic) ? 0.7 + 0.6 * Math.random() : 1;
  return jitter * CONFIRMATION_GAP_MS;
}

/** For Ready to change, after a streak that is long enough to change it. */
export const recordingMs = (streak: number, failureThreshold: number): number =>
  streak > 2 * failureThreshold ? UNRECORDED_MS : RECORDING_MS;
