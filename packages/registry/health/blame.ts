import type { Absence, Failure } from '#kube';
import type { RoundReason } from './readiness.ts';

/** This many clusters that need a connection together can fill a path. */
const CROWD = 16;
/** In a crowd, a narrow path shows only on a retry, so no verdict rests on fewer dials. */
export const DIALS_IN_A_CROWD = 3;
/** A path that lets others through, and not this cluster for so long, leaves Rollcall blind. */
const LONGEST_CONGESTION_MS = 120_000;
/** Resets that go on for this long are an outage, however many clusters share them. */
const LONGEST_RESETS_MS = 6000;

/** How the prober's other dials are going. */
export interface DialTraffic {
  /** Clusters that need a connection, leaving out those that are known to be down. */
  waiting: number;
  /**
   * Clusters that have just got one late, after a failed dial or a slow handshake, and that began
   * to need it no later than about when this cluster did.
   */
  lateArrivals: number;
}

/** What the prober knows beside the failure itself. */
export interface Circumstances {
  keptConnection: boolean;
  /** How many of this cluster's dials in a row have failed. 0 if the round had a connection. */
  failedDials: number;
  /** Whether this failure would be the one that changes Ready. */
  decides: boolean;
  traffic: DialTraffic;
  /** How many clusters have just had a connection cut, leaving out those that are known to be down. */
  clustersCut: number;
  /** How long ago its first reset since it was last healthy came. Undefined if none did. */
  resetForMs: number | undefined;
  /** True also when no canary is set. */
  canaryAnswers: boolean;
  /** For how long this cluster's rounds have given no result. */
  withoutResultMs: number;
  /** After this long with no result, a fault of Rollcall's own makes it blind. */
  blindAfterMs: number;
}

export interface Blame {
  cause: 'cluster' | 'path' | 'rollcall';
  /** What to record. Without it the round is no result, and is tried again. */
  result?: { reason: RoundReason; message: string };
}

/** How a dial ends when a queue drops it, a rate limit rejects it, or a busy proxy turns it away. */
const LOST_DIALS: readonly string[] = ['Timeout', 'ConnectionReset', 'ConnectionRefused'];

export const isCrowded = ({ waiting, lateArrivals }: DialTraffic): boolean =>
  waiting + lateArrivals >= CROWD;

/** A narrow path still completes some handshakes, though late. A dead one completes none. */
export const isCongested = (traffic: DialTraffic): boolean =>
  isCrowded(traffic) && traffic.lateArrivals > 0;

/**
 * Whether many clusters share brief resets. A narrow path may give its first places to another
 * prober, and a path that cuts all connections may catch one cluster's new ones several times.
 */
function pathMayBeResetting({
  resetForMs,
  traffic,
  failedDials,
  clustersCut,
}: Circumstances): boolean {
  if (resetForMs === undefined || resetForMs >= LONGEST_RESETS_MS) return false;
  const completedHandshake = failedDials < DIALS_IN_A_CROWD;
  return isCrowded(traffic) || (completedHandshake && clustersCut >= CROWD);
}

const NO_CANARY = 'The prober reaches none of its canary URLs.';

const blind = (cause: Blame['cause'], message: string): Blame => ({
  cause,
  result: { reason: 'ProberOffline', message },
});

/**
 * Says whose fault a failed round is: the cluster's, the path's or Rollcall's. Only the cluster's
 * can make Ready False. The others give no result and, if they last, `ProberOffline`.
 */
export function blame({ reason, message }: Failure, seen: Circumstances): Blame {
  if (reason === 'AgentNotJoined') return { cause: 'cluster', result: { reason, message } };
  const { failedDials, traffic, withoutResultMs } = seen;
  const lostDial = failedDials > 0 && LOST_DIALS.includes(reason);

  // A canary would stand in the same queue, so congestion is judged first.
  if (lostDial && isCongested(traffic)) {
    return withoutResultMs < LONGEST_CONGESTION_MS
      ? { cause: 'path' }
      : blind('path', "The path to this cluster is too narrow for the prober's connections.");
  }
  if (!seen.canaryAnswers) return blind('rollcall', NO_CANARY);
  if (reason === 'LocalFault') {
    return withoutResultMs < seen.blindAfterMs
      ? { cause: 'rollcall' }
      : blind('rollcall', `${message}.`);
  }
  if (seen.decides && reason === 'ConnectionReset' && pathMayBeResetting(seen))
    return { cause: 'path' };
  // The deciding round must not come before new connections have had a chance to show the path.
  // A dial that timed out in a crowd has already waited for as long as three would.
  const tooSoon =
    reason === 'Timeout'
      ? seen.keptConnection
      : lostDial && isCrowded(traffic) && failedDials < DIALS_IN_A_CROWD;
  if (seen.decides && tooSoon) return { cause: 'path' };
  return {
    cause: reason === 'CredentialUnavailable' ? 'rollcall' : 'cluster',
    result: { reason, message },
  };
}

/** How long an agent may be away before it alerts. A pod restarts within the first. */
const AGENT_GRACE_MS = { gone: 20_000, silent: 30_000 };
/** An agent has this long to come back after a fault of Rollcall's own has ended. */
const RETURN_MS = 30_000;
/** A fault of Rollcall's own that hides an agent for this long makes Rollcall blind. */
const BLIND_AFTER_MS = { unreachable: 30_000, dropped: 120_000 };

/** A run of rounds in which a cluster's agent has been absent. Times are in milliseconds. */
export interface AgentWait {
  since: number;
  /** From then on the absence is the cluster's own fault. */
  until: number;
  /** Since when Rollcall could not have reached an agent, without a break. */
  unreachableSince?: number;
}

export interface AbsenceCircumstances {
  now: number;
  /** What the last round gave, if the agent was absent then too. */
  wait: AgentWait | undefined;
  /** The settled reason of Ready. */
  settled: string;
  canaryAnswers: boolean;
  /** Of all the prober's dials. */
  traffic: DialTraffic;
}

/**
 * Says whose fault it is that no agent answers. While the agent may be about to return, the round
 * gives no result. Only time in which Rollcall could have taken the agent counts against the cluster.
 */
export function blameAbsence(
  found: Absence,
  message: string,
  { now, wait: last, settled, canaryAnswers, traffic }: AbsenceCircumstances,
): Blame & { wait: AgentWait } {
  const absence = canaryAnswers ? found : 'unreachable';
  const isOwn = absence === 'dropped' || absence === 'unreachable';
  const since = last?.since ?? now;
  // The agent may be competing with the prober's own dials for one narrow path. That excuses only
  // the start of an absence, so a fleet that always has some bad links cannot hide it.
  const isCrowdedOut = isCongested(traffic) && now - since < AGENT_GRACE_MS.gone;
  const until = Math.max(
    last?.until ?? 0,
    isOwn || isCrowdedOut ? now + RETURN_MS : since + AGENT_GRACE_MS[absence],
  );
  const unreachableSince = absence === 'unreachable' ? (last?.unreachableSince ?? now) : undefined;
  const wait = { since, until, unreachableSince };

  if (settled === 'AgentDisconnected' || now >= until)
    return { cause: 'cluster', result: { reason: 'AgentDisconnected', message }, wait };
  const lasts =
    now - (unreachableSince ?? now) >= BLIND_AFTER_MS.unreachable ||
    (isOwn && now - since >= BLIND_AFTER_MS.dropped);
  if (settled !== 'AgentUnreachable' && !lasts)
    return { cause: isOwn ? 'rollcall' : 'cluster', wait };
  const cause = canaryAnswers ? message : NO_CANARY;
  return { cause: 'rollcall', result: { reason: 'AgentUnreachable', message: cause }, wait };
}
