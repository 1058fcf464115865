import {
  type ClusterEvent,
  type ConditionState,
  isClusterEvent,
  type Labels,
  parseDuration,
  parseSelector,
  type RollcallEvent,
  type Selector,
  type SilenceState,
  type SubscriptionState,
} from '#contract';
import type { AlertNotice, Cause, Notice, Told } from './notice.ts';
import { type Hush, hushOf } from './silencing.ts';
import { type AlertCondition, blindMessage, nextTrouble, type Trouble } from './trouble.ts';

/** The uid under which Rollcall's own alert is kept. */
export const SELF = 'rollcall';

/** An org's subscriptions and silences. */
export interface Desk {
  subscriptions: SubscriptionState[];
  silences: SilenceState[];
  /** How many clusters are out of Rollcall's sight. */
  blind: number;
  /** How many alerts each shared incident holds. */
  incidents: Record<string, number>;
}

export const emptyDesk = (): Desk => ({ subscriptions: [], silences: [], blind: 0, incidents: {} });

interface OpenAlert extends Trouble {
  condition: AlertCondition;
  event: Cause;
  /** By subscription uid. */
  told: Record<string, Told>;
}

/** A cluster, or Rollcall itself, and its alerts. */
export interface Watched {
  uid: string;
  name: string | null;
  labels: Labels;
  ephemeral?: boolean;
  blind: boolean;
  alerts: OpenAlert[];
  /** When a `for` or a silence that holds back a trigger ends. */
  due: number | null;
}

export interface Dispatch {
  subscription: SubscriptionState;
  /** Deliveries in one lane keep their order. */
  lane: string;
  notice: Notice;
}

type Change = Omit<ConditionState, 'type'> & { type: AlertCondition };

const watch = (uid: string, name: string | null, labels: Labels): Watched => ({
  uid,
  name,
  labels,
  blind: false,
  alerts: [],
  due: null,
});

/**
 * Decides who hears what, with no I/O. It runs on the time of the events and not on a clock, so a
 * notifier that catches up decides exactly as one that kept up.
 */
export class Router {
  readonly desk: Desk;
  readonly dispatches: Dispatch[] = [];
  /** By uid; undefined for a cluster that is gone. */
  readonly changed = new Map<string, Watched | undefined>();
  readonly #org: string;
  readonly #watched: Map<string, Watched>;
  #selectors = new Map<string, Selector>();
  #hush: Hush;

  /** `watched` has each cluster that the events name or that is due, and after a change to the desk every open one. */
  constructor(org: string, desk: Desk, watched: Watched[]) {
    this.#org = org;
    this.desk = desk;
    this.#watched = new Map(watched.map((one) => [one.uid, one]));
    this.#hush = hushOf(desk.silences);
  }

  /** Sends what comes due up to a time. */
  advance(time: number): void {
    for (const watched of this.#watched.values()) {
      while (watched.due !== null && watched.due <= time) this.#review(watched, watched.due);
    }
  }

  apply(event: RollcallEvent): void {
    const time = Date.parse(event.time);
    this.advance(time);
    if (isClusterEvent(event)) return this.#applyToCluster(event, time);
    this.#forward(event, undefined);
    if (!this.#applyToDesk(event)) return;
    this.desk.silences = this.desk.silences.filter(({ until }) => until > event.time);
    this.#hush = hushOf(this.desk.silences);
    for (const watched of this.#watched.values()) {
      if (watched.alerts.length > 0) this.#review(watched, time);
    }
  }

  #applyToDesk({ type, data }: RollcallEvent): boolean {
    const { desk } = this;
    if (type === 'SilenceCreated') desk.silences.push(data);
    else if (type === 'SilenceDeleted')
      desk.silences = desk.silences.filter(({ id }) => id !== data.id);
    else if (
      type === 'SubscriptionCreated' ||
      type === 'SubscriptionUpdated' ||
      type === 'SubscriptionDeleted'
    ) {
      desk.subscriptions = desk.subscriptions.filter(({ uid }) => uid !== data.uid);
      if (type !== 'SubscriptionDeleted') desk.subscriptions.push(data);
    } else return false;
    return true;
  }

  #applyToCluster(event: ClusterEvent, time: number): void {
    const watched = this.#find(event.uid, event.cluster);
    if (event.type === 'ClusterRegistered' || event.type === 'ClusterUpdated') {
      watched.labels = event.data.labels ?? watched.labels;
      watched.ephemeral = event.data.ephemeral ?? watched.ephemeral;
    }
    this.#forward(event, watched);
    if (event.type === 'ClusterDeregistered') {
      for (const alert of watched.alerts) this.#resolve(watched, alert, 'Removed', event);
      this.#setBlind(watched, undefined, event.time);
      this.#watched.delete(watched.uid);
      this.changed.set(watched.uid, undefined);
      return;
    }
    if (event.type === 'ClusterConditionChanged') {
      this.#change(watched, event.data, event);
      if (event.data.type === 'Ready') this.#setBlind(watched, event.data, event.time);
    }
    this.#review(watched, time);
  }

  #find(uid: string, name: string | null): Watched {
    const watched = this.#watched.get(uid) ?? watch(uid, name, {});
    this.#watched.set(uid, watched);
    return watched;
  }

  #change(watched: Watched, change: Change, event: Cause): void {
    const current = watched.alerts.find(({ condition }) => condition === change.type);
    const trouble = nextTrouble(current, change);
    watched.alerts = watched.alerts.filter((alert) => alert !== current);
    if (trouble)
      watched.alerts.push({ ...trouble, condition: change.type, event, told: current?.told ?? {} });
    else if (current) this.#resolve(watched, current, change.reason, event);
  }

  /** Probing is False from the first cluster that drops out of sight until the last is back. */
  #setBlind(watched: Watched, ready: ConditionState | undefined, time: string): void {
    const blind = ready?.blind ?? false;
    if (blind === watched.blind) return;
    watched.blind = blind;
    this.desk.blind += blind ? 1 : -1;
    if (this.desk.blind !== (blind ? 1 : 0)) return;
    const data: Change = ready?.blind
      ? {
          type: 'Probing',
          status: 'False',
          reason: ready.reason,
          message: blindMessage(ready.reason),
          lastTransitionTime: ready.lastTransitionTime,
        }
      : {
          type: 'Probing',
          status: 'True',
          reason: 'Healthy',
          message: '',
          lastTransitionTime: time,
        };
    const self = this.#find(SELF, null);
    const event = { type: 'ProberConditionChanged', org: this.#org, time, data };
    this.#change(self, data, event);
    this.#review(self, Date.parse(time));
  }

  #selects({ selector }: SubscriptionState, labels: Labels): boolean {
    const selects = this.#selectors.get(selector) ?? parseSelector(selector);
    this.#selectors.set(selector, selects);
    return selects(labels);
  }

  /** Passes an event to the subscriptions that take its type. A selector admits only clusters' events. */
  #forward(event: RollcallEvent, watched: Watched | undefined): void {
    for (const subscription of this.desk.subscriptions) {
      if (subscription.disabled || !subscription.types.includes(event.type)) continue;
      if (watched ? !this.#selects(subscription, watched.labels) : subscription.selector !== '')
        continue;
      const notice = { kind: 'event', cluster: watched?.name ?? null, event } as const;
      this.dispatches.push({ subscription, lane: watched?.uid ?? '', notice });
    }
  }

  #wants(
    subscription: SubscriptionState,
    watched: Watched,
    { condition, told }: OpenAlert,
  ): boolean {
    if (subscription.disabled || subscription.types.length > 0 || subscription.uid in told)
      return false;
    if (condition === 'Probing') return true;
    if (watched.ephemeral) return false;
    return (
      subscription.conditions.includes(condition) && this.#selects(subscription, watched.labels)
    );
  }

  /** Triggers whatever is ripe at a time, and notes when to look again. */
  #review(watched: Watched, time: number): void {
    let due = Infinity;
    for (const alert of watched.alerts) {
      if (alert.seenSince === null) continue;
      for (const subscription of this.desk.subscriptions) {
        if (!this.#wants(subscription, watched, alert)) continue;
        const ripe = Date.parse(alert.seenSince) + parseDuration(subscription.for);
        const held = ripe > time ? ripe : this.#hush(watched, time);
        if (held === undefined) this.#trigger(watched, alert, subscription);
        else due = Math.min(due, held);
      }
    }
    watched.due = due === Infinity ? null : due;
    this.changed.set(watched.uid, watched);
  }

  #trigger(watched: Watched, alert: OpenAlert, subscription: SubscriptionState): void {
    const { name: cluster, labels } = watched;
    const { condition, since, reason, message, event } = alert;
    const shared = Object.entries(labels).find(([key]) => key === subscription.groupBy);
    const incident = [
      'rollcall',
      this.#org,
      ...(shared ? [subscription.uid, shared[1]] : [watched.uid]),
      condition,
    ].join('/');
    const told = { cluster, condition, labels, since, incident, group: shared?.join('=') };
    alert.told[subscription.uid] = told;
    this.#send(watched, subscription, { ...told, kind: 'trigger', reason, message, event });
  }

  #resolve(watched: Watched, alert: OpenAlert, reason: string, event: Cause): void {
    for (const [uid, told] of Object.entries(alert.told)) {
      const subscription = this.desk.subscriptions.find((one) => one.uid === uid);
      if (!subscription) delete this.desk.incidents[told.incident];
      else
        this.#send(watched, subscription, { ...told, kind: 'resolve', reason, message: '', event });
    }
  }

  /** A shared incident opens with its first alert, and closes with its last. */
  #send(watched: Watched, subscription: SubscriptionState, notice: AlertNotice): void {
    const { incident, group, kind } = notice;
    if (group !== undefined) {
      const before = this.desk.incidents[incident] ?? 0;
      const after = before + (kind === 'trigger' ? 1 : -1);
      if (after > 0) this.desk.incidents[incident] = after;
      else delete this.desk.incidents[incident];
      if (before > 0 && after > 0) return;
    }
    this.dispatches.push({
      subscription,
      lane: group === undefined ? watched.uid : incident,
      notice,
    });
  }
}
