import {
  type ClusterEvent,
  type ConditionState,
  isClusterEvent,
  type Labels,
  parseSelector,
  type RollcallEvent,
  type Selector,
  type SubscriptionState,
} from '#contract';
import { adoptReleasedAlert, loseSight, regainSight } from './blindness.ts';
import { applyCondition, reviewThrottling } from './conditions.ts';
import { type Dispatch, Dispatcher } from './dispatcher.ts';
import { applyRuleChange, isRuleChange } from './rule-changes.ts';
import { type Hush, hushOf } from './silence-matcher.ts';
import { type AlertState, type RoutingState, SELF, type Watched } from './state.ts';
import { forgetTime, resolveTime, triggerTime } from './timing.ts';

/**
 * Decides who hears what, with no I/O. It runs on the time of the events and not on a clock, so a
 * notifier that catches up decides as one that kept up.
 */
export class Router {
  readonly state: RoutingState;
  /** By uid; undefined for a cluster that is gone. */
  readonly changed = new Map<string, Watched | undefined>();
  readonly #org: string;
  readonly #watched: Map<string, Watched>;
  readonly #dispatcher: Dispatcher;
  #selectors = new Map<string, Selector>();
  #hush: Hush;

  /**
   * `watched` has Rollcall itself and each cluster that the events name or that is due. If they
   * change a subscription or a silence, it also has every cluster with an alert.
   */
  constructor(org: string, state: RoutingState, watched: Watched[]) {
    this.#org = org;
    this.state = state;
    this.#watched = new Map(watched.map((one) => [one.uid, one]));
    this.#dispatcher = new Dispatcher(org, state);
    this.#hush = hushOf(state.silences);
    if (state.blind) adoptReleasedAlert(this.#find(SELF, null), state.blind);
  }

  get dispatches(): Dispatch[] {
    return this.#dispatcher.dispatches;
  }

  get watched(): Watched[] {
    return [...this.#watched.values()];
  }

  /** Sends what comes due up to a time, the earliest first. */
  advance(time: number): void {
    const dueOf = ({ due }: Watched): number => due ?? Infinity;
    const queue = this.watched.filter((one) => dueOf(one) <= time);
    queue.sort((one, other) => dueOf(one) - dueOf(other));
    for (let next = queue.shift(); next; next = queue.shift()) {
      this.#review(next, dueOf(next));
      // Its next turn may come before another cluster's first, and they may share an incident.
      const due = dueOf(next);
      if (due > time) continue;
      const place = queue.findLastIndex((one) => dueOf(one) <= due) + 1;
      queue.splice(place, 0, next);
    }
  }

  apply(event: RollcallEvent): void {
    const time = Date.parse(event.time);
    this.advance(time);
    if (isClusterEvent(event)) return this.#applyToCluster(event, time);
    this.#forward(event, undefined);
    if (!isRuleChange(event)) return;
    applyRuleChange(this.state, event);
    this.#hush = hushOf(this.state.silences);
    for (const watched of this.#watched.values()) {
      if (watched.alerts.length > 0) this.#review(watched, time);
    }
  }

  #applyToCluster(event: ClusterEvent, time: number): void {
    const watched = this.#find(event.uid, event.cluster);
    if (event.type === 'ClusterRegistered' || event.type === 'ClusterUpdated') {
      watched.labels = event.data.labels ?? watched.labels;
      watched.ephemeral = event.data.ephemeral ?? watched.ephemeral;
    }
    this.#forward(event, watched);
    if (event.type === 'ClusterDeregistered') return this.#remove(watched, event);
    if (event.type === 'ClusterConditionChanged') {
      applyCondition(watched, event.data, event);
      if (event.data.type === 'Ready') this.#applySight(watched, event.data, event.time);
    }
    this.#review(watched, time);
  }

  /** A removed cluster cannot flap, so its resolves wait for no keepFiringFor. */
  #remove(watched: Watched, event: ClusterEvent): void {
    for (const alert of watched.alerts) {
      for (const subscription of this.state.subscriptions)
        this.#dispatcher.resolve(watched, alert, subscription, { reason: 'Removed', event });
    }
    this.#applySight(watched, undefined, event.time);
    this.#watched.delete(watched.uid);
    this.changed.set(watched.uid, undefined);
  }

  #find(uid: string, name: string | null): Watched {
    const known = this.#watched.get(uid);
    const watched = known ?? { uid, name, labels: {}, blind: false, alerts: [], due: null };
    this.#watched.set(uid, watched);
    return watched;
  }

  #applySight(watched: Watched, ready: ConditionState | undefined, time: string): void {
    const blind = ready?.blind ?? false;
    if (blind === watched.blind) return;
    const self = this.#find(SELF, null);
    const moment = { org: this.#org, time };
    if (ready?.blind) loseSight(self, watched, ready, moment);
    else regainSight(self, watched, moment);
    this.#review(self, Date.parse(time));
  }

  #selects({ selector }: SubscriptionState, labels: Labels): boolean {
    const selects = this.#selectors.get(selector) ?? parseSelector(selector);
    this.#selectors.set(selector, selects);
    return selects(labels);
  }

  /** Passes an event to the subscriptions that take its type. A selector admits only clusters' events. */
  #forward(event: RollcallEvent, watched: Watched | undefined): void {
    for (const subscription of this.state.subscriptions) {
      if (subscription.disabled || !subscription.types.includes(event.type)) continue;
      const selected = watched
        ? this.#selects(subscription, watched.labels)
        : subscription.selector === '';
      if (!selected) continue;
      const notice = { kind: 'event', cluster: watched?.name ?? null, event } as const;
      this.dispatches.push({ subscription, lane: watched?.uid ?? '', notice });
    }
  }

  #wants(subscription: SubscriptionState, watched: Watched, { condition }: AlertState): boolean {
    if (subscription.disabled || subscription.types.length > 0) return false;
    if (condition === 'Probing') return true;
    if (watched.ephemeral) return false;
    return (
      subscription.conditions.some((wanted) => wanted === condition) &&
      this.#selects(subscription, watched.labels)
    );
  }

  /** Sends whatever is due for a cluster at a time, and notes when to look again. */
  #review(watched: Watched, time: number): void {
    const { subscriptions } = this.state;
    let due = reviewThrottling(watched, time);
    for (const alert of watched.alerts) {
      for (const uid of Object.keys(alert.told)) {
        if (!subscriptions.some((one) => one.uid === uid)) this.#dispatcher.forget(alert, uid);
      }
      for (const subscription of subscriptions) {
        const next =
          subscription.uid in alert.told
            ? this.#resolveIfDue(watched, alert, subscription, time)
            : this.#triggerIfDue(watched, alert, subscription, time);
        due = Math.min(due, next);
      }
    }
    watched.alerts = watched.alerts.filter((alert) => forgetTime(alert) > time);
    due = Math.min(due, ...watched.alerts.map(forgetTime));
    watched.due = due === Infinity ? null : due;
    this.changed.set(watched.uid, watched);
  }

  /** Sends the trigger once the alert has lasted and no silence holds it. Returns when to look again. */
  #triggerIfDue(
    watched: Watched,
    alert: AlertState,
    subscription: SubscriptionState,
    time: number,
  ): number {
    if (!this.#wants(subscription, watched, alert)) return Infinity;
    const due = triggerTime(alert, subscription);
    if (due > time) return due;
    const silencedUntil = this.#hush(watched, time);
    if (silencedUntil !== undefined) return silencedUntil;
    this.#dispatcher.trigger(watched, alert, subscription);
    return Infinity;
  }

  /** Sends the resolve once the cluster has been well for long enough. Returns when to look again. */
  #resolveIfDue(
    watched: Watched,
    alert: AlertState,
    subscription: SubscriptionState,
    time: number,
  ): number {
    const due = resolveTime(alert, subscription);
    if (!alert.recovery || due > time) return due;
    this.#dispatcher.resolve(watched, alert, subscription, alert.recovery);
    return Infinity;
  }
}
