import { type ClusterSettings, parseDuration } from '#contract';
import type { Settings } from '#runtime';

const DEFAULT_FAILURE_THRESHOLD = 3;

/** While a change is unconfirmed, the next round starts this long after the last one started. */
export const CONFIRMATION_GAP_MS = 1000;

export interface ProbeTiming {
  intervalMs: number;
  timeoutMs: number;
  failureThreshold: number;
  /** Rounds that start closer together count as one, so a single blip cannot fill a streak. */
  leastGapMs: number;
}

export const optionalMs = (duration: string | undefined): number | null =>
  duration === undefined ? null : parseDuration(duration);

export function probeTiming(settings: Settings, probe: ClusterSettings['probe']): ProbeTiming {
  const intervalMs = optionalMs(probe.interval) ?? settings.probeInterval;
  return {
    intervalMs,
    timeoutMs: optionalMs(probe.timeout) ?? settings.probeTimeout,
    failureThreshold: probe.failureThreshold ?? DEFAULT_FAILURE_THRESHOLD,
    leastGapMs: Math.floor(Math.min(intervalMs, CONFIRMATION_GAP_MS) / 2),
  };
}
