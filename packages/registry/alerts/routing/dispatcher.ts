import { keepFiringForOf, type SubscriptionState } from '#contract';
import { receivers } from '../delivery/receivers/index.ts';
import type { AlertEvent, AlertNotice, Notice, SentAlert } from '../notice.ts';
import { WAVE_GAP_MS } from './blindness.ts';
import type { AlertState, ClusterAlerts, RoutingState, Wave } from './state.ts';

/** A notice on its way to a subscription. */
export interface Dispatch {
  subscription: SubscriptionState;
  /** Deliveries in one lane keep their order. */
  lane: string;
  notice: Notice;
}

/** The lane of an alert of a cluster, or of Rollcall itself. */
export const laneOf = ({ uid }: ClusterAlerts, { group, incident }: SentAlert): string =>
  group === undefined ? uid : incident;

/**
 * An open trigger that already covers a wave. One fault makes two waves when it brings back one
 * that flaps, and also hides clusters that were not in it.
 */
function coveringTrigger(
  { alerts }: ClusterAlerts,
  wave: Wave,
  subscription: SubscriptionState,
): SentAlert | undefined {
  // To share an identity there would hide a later wave that takes the same number.
  if (receivers[subscription.kind].deduplicates) return undefined;
  return alerts
    .flatMap(({ told, location }) => (location ? [] : (told[subscription.uid] ?? [])))
    .find(({ since }) => Math.abs(wave.began - Date.parse(since)) <= WAVE_GAP_MS);
}

/** Collects triggers and resolves, and records who was told of what. */
export class Dispatcher {
  readonly dispatches: Dispatch[] = [];
  readonly #org: string;
  readonly #incidents: RoutingState['incidents'];

  constructor(org: string, { incidents }: RoutingState) {
    this.#org = org;
    this.#incidents = incidents;
  }

  /** Every member of a grouped incident is sent, since a responder may have resolved it meanwhile. */
  trigger(cluster: ClusterAlerts, alert: AlertState, subscription: SubscriptionState): void {
    const covering = alert.wave && coveringTrigger(cluster, alert.wave, subscription);
    if (covering) {
      alert.told[subscription.uid] = covering;
      return;
    }
    const { name, source, labels } = cluster;
    const { condition, severity, location, since, reason, message, event } = alert;
    const shared = Object.entries(source ? {} : labels).find(
      ([key]) => key === subscription.groupBy,
    );
    const number = alert.wave?.number ?? 1;
    const { deduplicates } = receivers[subscription.kind];
    const wave = number > 1 && deduplicates ? number : undefined;
    const incident = [
      'rollcall',
      this.#org,
      ...(shared ? [subscription.uid, shared[1]] : [cluster.uid]),
      condition,
      ...(wave ? [wave] : []),
      ...(location ? ['location', location] : []),
      ...(deduplicates && severity === 'critical' ? [severity] : []),
    ].join('/');
    const flapping = keepFiringForOf(subscription) === 'auto' && alert.flapping;
    const group = shared?.join('=');
    const sent = {
      cluster: name,
      source,
      location,
      condition,
      severity,
      labels,
      since,
      incident,
      group,
      wave,
      flapping,
    };
    alert.told[subscription.uid] = sent;
    if (shared) this.#incidents[incident] = (this.#incidents[incident] ?? 0) + 1;
    this.#send(cluster, subscription, { ...sent, kind: 'trigger', reason, message, event });
  }

  /** Sends a warning again as critical. Where that is a new incident, the warning's is resolved. */
  escalate(cluster: ClusterAlerts, alert: AlertState, subscription: SubscriptionState): void {
    if (receivers[subscription.kind].deduplicates)
      this.resolve(cluster, alert, subscription, alert);
    else this.forget(alert, subscription.uid);
    this.trigger(cluster, alert, subscription);
  }

  /** An incident that several alerts share is resolved with the last of them. */
  resolve(
    cluster: ClusterAlerts,
    alert: AlertState,
    subscription: SubscriptionState,
    { reason, event }: { reason: string; event: AlertEvent },
  ): void {
    const sent = this.forget(alert, subscription.uid);
    if (!sent || sent.incident in this.#incidents) return;
    if (cluster.alerts.some((other) => other.told[subscription.uid]?.incident === sent.incident))
      return;
    this.#send(cluster, subscription, { ...sent, kind: 'resolve', reason, message: '', event });
  }

  /** Takes back what a subscription was told of an alert, and sends nothing. */
  forget(alert: AlertState, subscriptionUid: string): SentAlert | undefined {
    const sent = alert.told[subscriptionUid];
    if (!sent) return undefined;
    delete alert.told[subscriptionUid];
    const members = this.#incidents[sent.incident] ?? 0;
    if (members > 1) this.#incidents[sent.incident] = members - 1;
    else delete this.#incidents[sent.incident];
    return sent;
  }

  #send(cluster: ClusterAlerts, subscription: SubscriptionState, notice: AlertNotice): void {
    this.dispatches.push({ subscription, lane: laneOf(cluster, notice), notice });
  }
}
