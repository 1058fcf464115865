import type { Labels, SilenceState, SubscriptionState } from '#contract';
import type { AlertCondition, ActiveAlert } from '../../clusters/active-alerts.ts';
import type { AlertNotice, AlertEvent, SentAlert } from '../notice.ts';

// These are stored as JSON, so members keep their stored names. An optional member may be added.
// Any other change needs a new ROUTING_STATE_VERSION, and a step in `upgradeRoutingState`.

const ROUTING_STATE_VERSION = 1;

/** The uid under which Rollcall's own alerts are kept. */
export const SELF = 'rollcall';

/** An org's subscriptions and silences. */
export interface RoutingState {
  /** Of this state and of the org's clusters' alerts. Release 0.1.0 stored version 1 without it. */
  version?: number;
  subscriptions: SubscriptionState[];
  silences: SilenceState[];
  /** How many alerts each grouped incident holds. */
  incidents: Record<string, number>;
  /** How many clusters release 0.1.0 counted as blind. They make up the first wave. */
  blind?: number;
}

export const emptyRoutingState = (): RoutingState => ({
  version: ROUTING_STATE_VERSION,
  subscriptions: [],
  silences: [],
  incidents: {},
});

/**
 * Brings a stored state to the current version.
 * @throws if a later release stored it. Misreading it could lose a page, so the events wait instead.
 */
export function upgradeRoutingState(stored: RoutingState): RoutingState {
  const { version = 1 } = stored;
  if (version > ROUTING_STATE_VERSION) {
    throw new Error(
      `The notifier's state has version ${version}, from a later release. Upgrade this process.`,
    );
  }
  return { ...stored, version: ROUTING_STATE_VERSION };
}

/** Clusters that Rollcall stopped seeing at about the same time. Each wave is one Probing alert. */
export interface Wave {
  /** The lowest number that was free, from 1. */
  number: number;
  /** How many of its clusters are still blind. */
  clusters: number;
  /** When it began, or last returned. */
  began: number;
  /** Until when a cluster that goes blind counts as part of it. */
  joinUntil: number;
  /** Set while it flaps and may page nobody, so that other clusters start a wave of their own. */
  closed: boolean;
}

/** One alert. It is kept for a while after the recovery, to hold back resolves and to notice a return. */
export interface AlertState extends ActiveAlert {
  condition: AlertCondition;
  event: AlertEvent;
  /** The subscriptions that got a trigger and no resolve yet, by uid. */
  told: Record<string, SentAlert>;
  /** Set once the cluster has recovered. `wellSince` is null while an Unknown hides the cluster. */
  recovery?: { time: number; wellSince: number | null; reason: string; event: AlertEvent };
  /** Whether it came back soon after a recovery. */
  flapping?: boolean;
  /** The recent periods in which it was active, before `seenSince`. */
  periods?: { from: number; to: number }[];
  wave?: Wave;
  /** Of a Probing alert about one location, which has no wave. */
  location?: string;
}

/** A cluster, an import source or Rollcall itself, and its alerts. */
export interface ClusterAlerts {
  uid: string;
  /** Of a cluster. */
  name: string | null;
  /** The name of a source. */
  source?: string;
  labels: Labels;
  ephemeral?: boolean;
  blind: boolean;
  /** Set while Ready is not True. */
  notReady?: true;
  /** When Ready last turned True again. */
  readyAgainAt?: number;
  /** The wave that it is in, or last was in. */
  lastWave?: { number: number; joined: number; left?: number };
  /** Throttling that has not yet lasted long enough to alert. */
  throttled?: { trouble: ActiveAlert; event: AlertEvent };
  alerts: AlertState[];
  /** When time alone next changes anything here. */
  due: number | null;
}

/** What a subscription was told of and has not resolved, as triggers. */
export const firingFor = (subscriptionUid: string, clusters: ClusterAlerts[]): AlertNotice[] =>
  clusters
    .flatMap(({ alerts }) => alerts)
    .flatMap(({ told: { [subscriptionUid]: told }, reason, message, event }) =>
      told ? [{ ...told, kind: 'trigger' as const, reason, message, event }] : [],
    );
