import { keepFiringForOf, type SubscriptionState } from '#contract';
import { channels } from '../delivery/receivers/index.ts';
import type { AlertNotice, Cause, Notice, Told } from '../notice.ts';
import type { AlertState, RoutingState, Watched } from './state.ts';

/** A notice on its way to a subscription. */
export interface Dispatch {
  subscription: SubscriptionState;
  /** Deliveries in one lane keep their order. */
  lane: string;
  notice: Notice;
}

/** The lane of an alert of a cluster, or of Rollcall itself. */
export const laneOf = ({ uid }: Watched, { group, incident }: Told): string =>
  group === undefined ? uid : incident;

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
    const { name: cluster, labels } = watched;
    const { condition, since, reason, message, event } = alert;
    const shared = Object.entries(labels).find(([key]) => key === subscription.groupBy);
    const number = alert.wave?.number ?? 1;
    const wave = number > 1 && channels[subscription.kind].deduplicates ? number : undefined;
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
