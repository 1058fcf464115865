import {
  ANY_CONDITION,
  type ClusterEvent,
  type ConditionState,
  isClusterEvent,
  type Labels,
  parseSelector,
  type RollcallEvent,
  type Selector,
  type SubscriptionState,
} from '#contract';
import { adoptReleasedAlert, recordBlindness, endBlindness } from './blindness.ts';
import {
  applyCondition,
  applyLocation,
  isSourceEvent,
  reviewThrottling,
  type SourceEvent,
} from './conditions.ts';
import { type Dispatch, Dispatcher } from './dispatcher.ts';
import { applyRuleChange, isRuleChange } from './rule-changes.ts';
import { type SilenceMatcher, createSilenceMatcher } from './silence-matcher.ts';
import { type AlertState, type RoutingState, SELF, type ClusterAlerts } from './state.ts';
import { forgetTime, heldUntil, resolveTime, triggerTime } from './timing.ts';

/** Whether an alert is critical now, and a subscription was told of a warning. */
const hasEscalated = (alert: AlertState, { uid }: SubscriptionState): boolean =>
  !alert.recovery && alert.severity === 'critical' && alert.told[uid]?.severity !== 'critical';

/**
 * Decides who hears what, with no I/O. It runs on the time of the events and not on a clock, so a
 * notifier that catches up decides as one that kept up.
 */
export class Router {
  readonly state: RoutingState;
  /** By uid; undefined for a cluster that is gone. */
  readonly changed = new Map<string, ClusterAlerts | undefined>();
  readonly #org: string;
  readonly #clusters: Map<string, ClusterAlerts>;
  readonly #dispatcher: Dispatcher;
  #selectors = new Map<string, Selector>();
  #silenceMatcher: SilenceMatcher;

  /**
   * `clusters` has Rollcall itself and each cluster that the events name or that is due. If they
   * change a subscription or a silence, it also has every cluster with an alert.
   */
  constructor(org: string, state: RoutingState, clusters: ClusterAlerts[]) {
    this.#org = org;
    this.state = state;
    this.#clusters = new Map(clusters.map((one) => [one.uid, one]));
    this.#dispatcher = new Dispatcher(org, state);
    this.#silenceMatcher = createSilenceMatcher(state.silences);
    if (state.blind) adoptReleasedAlert(this.#find(SELF, null), state.blind);
  }

  get dispatches(): Dispatch[] {
    return this.#dispatcher.dispatches;
  }

  get clusters(): ClusterAlerts[] {
    return [...this.#clusters.values()];
  }

  /** Sends what comes due up to a time, the earliest first. */
  advance(time: number): void {
    const dueOf = ({ due }: ClusterAlerts): number => due ?? Infinity;
    const queue = this.clusters.filter((one) => dueOf(one) <= time);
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
    if (isSourceEvent(event)) return this.#applyToSource(event, time);
    if (event.type === 'LocationConditionChanged') {
      const self = this.#find(SELF, null);
      applyLocation(self, event);
      return this.#review(self, time);
    }
    if (!isRuleChange(event)) return;
    applyRuleChange(this.state, event);
    this.#silenceMatcher = createSilenceMatcher(this.state.silences);
    for (const cluster of this.#clusters.values()) {
      if (cluster.alerts.length > 0) this.#review(cluster, time);
    }
  }

  #applyToCluster(event: ClusterEvent, time: number): void {
    const cluster = this.#find(event.uid, event.cluster);
    if (event.type === 'ClusterRegistered' || event.type === 'ClusterUpdated') {
      cluster.labels = event.data.labels ?? cluster.labels;
      cluster.ephemeral = event.data.ephemeral ?? cluster.ephemeral;
    }
    this.#forward(event, cluster);
    if (event.type === 'ClusterDeregistered') return this.#remove(cluster, event);
    if (event.type === 'ClusterConditionChanged') {
      applyCondition(cluster, event.data, event);
      if (event.data.type === 'Ready') this.#applyBlindness(cluster, event.data, event.time);
    }
    this.#review(cluster, time);
  }

  #applyToSource(event: SourceEvent, time: number): void {
    const source = this.#find(event.data.uid, null);
    source.source = event.data.name;
    if (event.type === 'SourceDeleted') return this.#remove(source, event);
    source.labels = event.data.labels ?? {};
    if (event.type === 'SourceConditionChanged') applyCondition(source, event.data, event);
    this.#review(source, time);
  }

  /** A removed cluster cannot flap, so its resolves wait for no keepFiringFor. */
  #remove(cluster: ClusterAlerts, event: RollcallEvent): void {
    for (const alert of cluster.alerts) {
      for (const subscription of this.state.subscriptions)
        this.#dispatcher.resolve(cluster, alert, subscription, { reason: 'Removed', event });
    }
    this.#applyBlindness(cluster, undefined, event.time);
    this.#clusters.delete(cluster.uid);
    this.changed.set(cluster.uid, undefined);
  }

  #find(uid: string, name: string | null): ClusterAlerts {
    const known = this.#clusters.get(uid);
    const cluster = known ?? { uid, name, labels: {}, blind: false, alerts: [], due: null };
    this.#clusters.set(uid, cluster);
    return cluster;
  }

  #applyBlindness(cluster: ClusterAlerts, ready: ConditionState | undefined, time: string): void {
    const blind = ready?.blind ?? false;
    if (blind === cluster.blind) return;
    const self = this.#find(SELF, null);
    const moment = { org: this.#org, time };
    if (ready?.blind) recordBlindness(self, cluster, ready, moment);
    else endBlindness(self, cluster, moment);
    this.#review(self, Date.parse(time));
  }

  #selects({ selector }: SubscriptionState, labels: Labels): boolean {
    const selects = this.#selectors.get(selector) ?? parseSelector(selector);
    this.#selectors.set(selector, selects);
    return selects(labels);
  }

  /** Passes an event to the subscriptions that take its type. A selector admits only clusters' events. */
  #forward(event: RollcallEvent, cluster: ClusterAlerts | undefined): void {
    for (const subscription of this.state.subscriptions) {
      if (subscription.disabled || !subscription.types.includes(event.type)) continue;
      const selected = cluster
        ? this.#selects(subscription, cluster.labels)
        : subscription.selector === '';
      if (!selected) continue;
      const notice = { kind: 'event', cluster: cluster?.name ?? null, event } as const;
      this.dispatches.push({ subscription, lane: cluster?.uid ?? '', notice });
    }
  }

  #wants(
    subscription: SubscriptionState,
    cluster: ClusterAlerts,
    { condition }: AlertState,
  ): boolean {
    if (subscription.disabled || subscription.types.length > 0) return false;
    if (condition === 'Probing') return true;
    if (cluster.ephemeral) return false;
    // A source that fails hides clusters, which concerns those who ask whether clusters are Ready.
    const type = cluster.source === undefined ? condition : 'Ready';
    return (
      subscription.conditions.some((wanted) => wanted === type || wanted === ANY_CONDITION) &&
      this.#selects(subscription, cluster.labels)
    );
  }

  /** Sends whatever is due for a cluster at a time, and notes when to look again. */
  #review(cluster: ClusterAlerts, time: number): void {
    const { subscriptions } = this.state;
    let due = reviewThrottling(cluster, time);
    for (const alert of cluster.alerts) {
      for (const uid of Object.keys(alert.told)) {
        if (!subscriptions.some((one) => one.uid === uid)) this.#dispatcher.forget(alert, uid);
      }
      for (const subscription of subscriptions) {
        const next =
          subscription.uid in alert.told && !hasEscalated(alert, subscription)
            ? this.#resolveIfDue(cluster, alert, subscription, time)
            : this.#triggerIfDue(cluster, alert, subscription, time);
        due = Math.min(due, next);
      }
    }
    cluster.alerts = cluster.alerts.filter((alert) => forgetTime(alert) > time);
    due = Math.min(due, ...cluster.alerts.map(forgetTime));
    cluster.due = due === Infinity ? null : due;
    this.changed.set(cluster.uid, cluster);
  }

  /** Sends the trigger once the alert has lasted and no silence holds it. Returns when to look again. */
  #triggerIfDue(
    cluster: ClusterAlerts,
    alert: AlertState,
    subscription: SubscriptionState,
    time: number,
  ): number {
    if (!this.#wants(subscription, cluster, alert)) return Infinity;
    const due = Math.max(triggerTime(alert, subscription), heldUntil(cluster, alert));
    if (due > time) return due;
    const silencedUntil = this.#silenceMatcher(cluster, alert.condition, time);
    if (silencedUntil !== undefined) return silencedUntil;
    if (subscription.uid in alert.told) this.#dispatcher.escalate(cluster, alert, subscription);
    else this.#dispatcher.trigger(cluster, alert, subscription);
    return Infinity;
  }

  /** Sends the resolve once the cluster has been well for long enough. Returns when to look again. */
  #resolveIfDue(
    cluster: ClusterAlerts,
    alert: AlertState,
    subscription: SubscriptionState,
    time: number,
  ): number {
    const due = resolveTime(alert, subscription);
    if (!alert.recovery || due > time) return due;
    this.#dispatcher.resolve(cluster, alert, subscription, alert.recovery);
    return Infinity;
  }
}
