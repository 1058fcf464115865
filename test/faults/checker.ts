// Judges a recorded history. Each check lists the ways in which its promise was broken.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { describeDifference, differences } from '#client';

/** What happened in one org. */
export interface History {
  org: string;
  /** The export, line by line. */
  log: string[];
  /** `key` is what `keyOf` gives for the event that the write appends. */
  writes: { key: string; outcome: 'acknowledged' | 'refused' | 'unknown' }[];
  /** The hashes that each watcher saw. */
  watchers: string[][];
  outages: { cluster: string; start: number; end: number; lasting: boolean }[];
  /** The times at which Rollcall could not reach the org's healthy clusters. */
  blindness: { start: number; end: number }[];
  /** The uids in the org's list of clusters at the end. */
  listed: string[];
  /** The CloudEvents that the webhook took, in order of arrival. */
  deliveries: {
    id: string;
    source: string;
    subject?: string;
    alertaction: string;
    alertcondition: string;
    time: string;
    data: { hash?: string; data?: { reason?: string } };
  }[];
  readModels: { live: object; rebuilt: object };
  credentials: { clusters: string[]; opened: string[]; stored: string[] };
  /** Requests made during a fault or after all, with the answer that was promised. */
  answers: { what: string; status: number; ms: number; wanted: number; withinMs: number }[];
  /** States that were promised within a time, and whether they came. */
  waits: { what: string; withinMs: number; met: boolean }[];
  /** A sync's target at the end, and the uids there of objects that nobody had cause to remove. */
  sync: { wanted: object; found: object; uids: { before: string[]; after: string[] } };
}

export const emptyHistory = (org: string): History => ({
  org,
  log: [],
  writes: [],
  watchers: [],
  outages: [],
  blindness: [],
  listed: [],
  deliveries: [],
  readModels: { live: {}, rebuilt: {} },
  credentials: { clusters: [], opened: [], stored: [] },
  answers: [],
  waits: [],
  sync: { wanted: {}, found: {}, uids: { before: [], after: [] } },
});

/** A result that was taken during an outage may be recorded this long after its end. */
const LATE_RESULT_MS = 15_000;

function keyOf({ type, cluster, data }) {
  if (type === 'ClusterUpdated') return `${type} ${data.annotations?.write}`;
  if (type === 'ClusterRotated') return `${type} ${cluster} ${data.credential.generation}`;
  return `${type} ${cluster ?? data.name}`;
}

const eventsOf = ({ log }: History) => log.map((line) => JSON.parse(line));

const downsOf = (history: History) =>
  eventsOf(history)
    .filter(
      ({ type, data }) =>
        type === 'ClusterConditionChanged' && data.type === 'Ready' && data.status === 'False',
    )
    .map(({ cluster, time, data }) => ({ cluster, time: Date.parse(time), reason: data.reason }));

/** A Probing alert has no cluster. */
const triggersOf = ({ deliveries }: History) =>
  deliveries
    .filter(({ alertaction }) => alertaction === 'trigger')
    .map(({ subject, alertcondition, time, data }) => ({
      reason: data.data?.reason,
      cluster: subject,
      condition: alertcondition,
      time: Date.parse(time),
    }));

const at = (time: number) => new Date(time).toISOString();

const covers = ({ cluster, start, end }, seen) =>
  cluster === seen.cluster && start <= seen.time && seen.time <= end + LATE_RESULT_MS;

export const checks = {
  *writes(history: History) {
    const keys = eventsOf(history).map(keyOf);
    for (const { key, outcome } of history.writes) {
      const count = keys.filter((other) => other === key).length;
      const allowed = { acknowledged: [1], refused: [0], unknown: [0, 1] }[outcome];
      if (!allowed.includes(count))
        yield `The ${outcome} write ${key} is in the log ${count} times.`;
    }
  },

  /** Written from the documented format, so that it shares no fault with Rollcall's own verifier. */
  *chain({ log }: History) {
    let previous = '0'.repeat(64);
    for (const [index, line] of log.entries()) {
      const { position, hash } = JSON.parse(line);
      const text = line.replace(`,"hash":"${hash}"`, '');
      if (position !== index + 1) return yield `Event ${position} stands at position ${index + 1}.`;
      if (
        createHash('sha256')
          .update(previous + text)
          .digest('hex') !== hash
      ) {
        return yield `The chain breaks at position ${position}.`;
      }
      previous = hash;
    }
  },

  *watchers(history: History) {
    const hashes = eventsOf(history).map(({ hash }) => hash);
    for (const [index, seen] of history.watchers.entries()) {
      if (!isDeepStrictEqual(seen, hashes))
        yield `Watcher ${index} did not see each event once and in order.`;
    }
  },

  *readModels({ readModels: { live, rebuilt } }: History) {
    if (isDeepStrictEqual(live, rebuilt)) return;
    const found = differences({ ...live }, { ...rebuilt }).map(describeDifference);
    yield `The read models differ from a rebuild. ${found.slice(0, 5).join('; ')}`;
  },

  *credentials({ credentials: { clusters, opened, stored } }: History) {
    for (const uid of clusters.filter((uid) => !opened.includes(uid)))
      yield `${uid} has no credential that opens.`;
    for (const uid of stored.filter((uid) => !clusters.includes(uid)))
      yield `The credential of ${uid} outlived it.`;
  },

  *falseAlarms(history: History) {
    for (const down of downsOf(history)) {
      if (!history.outages.some((outage) => covers(outage, down)))
        yield `${down.cluster} was False while healthy: ${down.reason} at ${at(down.time)}.`;
    }
    for (const alert of triggersOf(history).filter(({ cluster }) => cluster)) {
      if (!history.outages.some((outage) => covers(outage, alert)))
        yield `${alert.cluster} had an alert of its own while healthy: ${alert.reason} at ${at(alert.time)}.`;
    }
  },

  *blindness(history: History) {
    const alerts = triggersOf(history).filter(({ condition }) => condition === 'Probing');
    for (const { start, end } of history.blindness) {
      const count = new Set(
        alerts.map(({ time }) => time).filter((time) => start <= time && time <= end),
      ).size;
      if (count !== 1) yield `The blindness from ${at(start)} had ${count} Probing alerts.`;
    }
  },

  *isolation(history: History) {
    const events = eventsOf(history);
    const uids = events.filter(({ type }) => type === 'ClusterRegistered').map(({ uid }) => uid);
    for (const { org, uid, position } of events) {
      if (org !== history.org || (uid && !uids.includes(uid)))
        yield `Event ${position} belongs to another org.`;
    }
    for (const uid of history.listed.filter((uid) => !uids.includes(uid)))
      yield `The listed cluster ${uid} belongs to another org.`;
    for (const { id, source, data } of history.deliveries) {
      const known = !data.hash || events.some(({ hash }) => hash === data.hash);
      if (source !== `/rollcall/orgs/${history.org}` || !known)
        yield `The delivery ${id} belongs to another org.`;
    }
  },

  *sync({ sync: { wanted, found, uids } }: History) {
    if (!isDeepStrictEqual(found, wanted))
      yield `The sync left ${JSON.stringify(found)}, not ${JSON.stringify(wanted)}.`;
    if (!isDeepStrictEqual(uids.after, uids.before))
      yield 'The sync removed an object without cause.';
  },

  *missedOutages(history: History) {
    const downs = downsOf(history);
    for (const outage of history.outages.filter(({ lasting }) => lasting)) {
      if (!downs.some((down) => covers(outage, down)))
        yield `An outage of ${outage.cluster} from ${at(outage.start)} is not in the log.`;
      if (!triggersOf(history).some((alert) => covers(outage, alert)))
        yield `An outage of ${outage.cluster} from ${at(outage.start)} was not alerted.`;
    }
  },

  /** Delivery is at least once, so a repeated id is dropped, as a receiver would. */
  *resolves({ deliveries }: History) {
    const firing = new Set();
    for (const {
      alertlocation,
      subject = alertlocation ?? 'Rollcall',
      alertcondition,
      alertaction,
    } of new Map(deliveries.map((one) => [one.id, one])).values()) {
      const alert = `${subject} ${alertcondition}`;
      // A later blindness is sent while an earlier one is open, and one resolve ends both.
      if (subject === 'Rollcall' && alertaction === 'trigger') firing.delete(alert);
      if (firing.delete(alert) !== (alertaction === 'resolve'))
        yield `${alert} had a ${alertaction} out of turn.`;
      if (alertaction === 'trigger') firing.add(alert);
    }
    for (const alert of firing) yield `${alert} never resolved.`;
  },

  *answers({ answers }: History) {
    for (const { what, status, ms, wanted, withinMs } of answers) {
      if (status !== wanted || ms > withinMs)
        yield `${what}: ${status} after ${ms} ms, not ${wanted} within ${withinMs}.`;
    }
  },

  *waits({ waits }: History) {
    for (const { what, withinMs } of waits.filter(({ met }) => !met))
      yield `${what}: not so within ${withinMs} ms.`;
  },
};

export const violations = (history: History, chosen: object = checks) =>
  Object.values(chosen).flatMap((check) => [...check(history)]);
