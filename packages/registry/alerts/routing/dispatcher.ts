import { keepFiringForOf, type SubscriptionKind, type SubscriptionState } from '#contract';
import type { AlertNotice, Cause, Notice, Told } from '../notice.ts';
import { WAVE_GAP_MS } from './blindness.ts';
import type { AlertState, RoutingState, Watched, Wave } from './state.ts';

/** A notice on its way to a subscription. */
export interface Dispatch {
  subscription: SubscriptionState;
  /** Deliveries in one lane keep their order. */
  lane: string;
  notice: Notice;
}

/** These drop a trigger for an alert that they hold open, so each wave needs its own identity. */
const DEDUPLICATING: SubscriptionKind[] = ['alertmanager', 'pagerduty'];

/** The lane of an alert of a cluster, or of Rollcall itself. */
export const laneOf = ({ uid }: Watched, { group, incident }: Told): string =>
  group === undefined ? uid : incident;

/**
 * An open trigger that already covers a wave. One fault makes two waves when it brings back one
 * that flaps, and also hides clusters that were not in it.
 */
function coveringTrigger(
  { alerts }: Watched,
  wave: Wave,
  subscription: SubscriptionState,
): Told | undefined {
  // To share an identity there would hide a later wave that takes the same number.
  if (DEDUPLICATING.includes(subscription.kind)) return undefined;
  return alerts
    .flatMap(({ told }) => told[subscription.uid] ?? [])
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
  trigger(watched: Watched, alert: AlertState, subscription: SubscriptionState): void {
    const covering = alert.wave && coveringTrigger(watched, alert.wave, subscription);
    if (covering) {
      alert.told[subscription.uid] = covering;
      return;
    }
    const { name: cluster, labels } = watched;
    const { condition, since, reason, message, event } = alert;
    const shared = Object.entries(labels).find(([key]) => key === subscription.groupBy);
    const number = alert.wave?.number ?? 1;
    const wave = number > 1 && DEDUPLICATING.includes(subscription.kind) ? number : undefined;
    const incident = [
      'rollcall',
      this.#org,
      ...(shared ? [subscription.uid, shared[1]] : [watched.uid]),
      condition,
      ...(wave ? [wave] : []),
    ].join('/');
    const flapping = keepFiringForOf(subscription) === 'auto' && alert.flapping;
    const group = shared?.join('=');
    const told = { cluster, condition, labels, since, incident, group, wave, flapping };
    alert.told[subscription.uid] = told;
    if (shared) this.#incidents[incident] = (this.#incidents[incident] ?? 0) + 1;
    this.#send(watched, subscription, { ...told, kind: 'trigger', reason, message, event });
  }

  /** An incident that several alerts share is resolved with the last of them. */
  resolve(
    watched: Watched,
    alert: AlertState,
    subscription: SubscriptionState,
    { reason, event }: { reason: string; event: Cause },
  ): void {
    const told = this.forget(alert, subscription.uid);
    if (!told || told.incident in this.#incidents) return;
    if (watched.alerts.some((other) => other.told[subscription.uid]?.incident === told.incident))
      return;
    this.#send(watched, subscription, { ...told, kind: 'resolve', reason, message: '', event });
  }

  /** Takes back what a subscription was told of an alert, and sends nothing. */
  forget(alert: AlertState, subscriptionUid: string): Told | undefined {
    const told = alert.told[subscriptionUid];
    if (!told) return undefined;
    delete alert.told[subscriptionUid];
    const members = this.#incidents[told.incident] ?? 0;
    if (members > 1) this.#incidents[told.incident] = members - 1;
    else delete this.#incidents[told.incident];
    return told;
  }

  #send(watched: Watched, subscription: SubscriptionState, notice: AlertNotice): void {
    this.dispatches.push({ subscription, lane: laneOf(watched, notice), notice });
  }
}
