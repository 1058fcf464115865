// Judges a recorded history. Each check lists the ways in which its promise was broken.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';

export interface History {
  /** The export, line by line. */
  log: string[];
  /** `key` is what `keyOf` gives for the event that the write appends. */
  writes: { key: string; outcome: 'acknowledged' | 'refused' | 'unknown' }[];
  /** The hashes that each watcher saw. */
  watchers: string[][];
  outages: { cluster: string; start: number; end: number; lasting: boolean }[];
  /** The CloudEvents that the webhook took, in order of arrival. */
  deliveries: {
    id: string;
    subject?: string;
    alertaction: string;
    alertcondition: string;
    time: string;
  }[];
  readModels: { live: object; rebuilt: object };
  credentials: { clusters: string[]; opened: string[]; stored: string[] };
  /** Requests made during a fault or after all, with the answer that was promised. */
  answers: { what: string; status: number; ms: number; wanted: number; withinMs: number }[];
}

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
    .map(({ cluster, time }) => ({ cluster, time: Date.parse(time) }));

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
    if (!isDeepStrictEqual(live, rebuilt)) yield 'The read models differ from a rebuild.';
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
        yield `${down.cluster} was False while healthy.`;
    }
  },

  *missedOutages(history: History) {
    const downs = downsOf(history);
    for (const outage of history.outages.filter(({ lasting }) => lasting)) {
      if (!downs.some((down) => covers(outage, down)))
        yield `An outage of ${outage.cluster} is not in the log.`;
      const alerted = history.deliveries.some(
        ({ alertaction, subject, time }) =>
          alertaction === 'trigger' && covers(outage, { cluster: subject, time: Date.parse(time) }),
      );
      if (!alerted) yield `An outage of ${outage.cluster} was not alerted.`;
    }
  },

  /** Delivery is at least once, so a repeated id is dropped, as a receiver would. */
  *resolves({ deliveries }: History) {
    const firing = new Set();
    for (const { subject = 'Rollcall', alertcondition, alertaction } of new Map(
      deliveries.map((one) => [one.id, one]),
    ).values()) {
      const alert = `${subject} ${alertcondition}`;
      // A later blindness is sent while an earlier one is open, and one resolve ends both.
      if (alertcondition === 'Probing' && alertaction === 'trigger') firing.delete(alert);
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
};

export const violations = (history: History, chosen: object = checks) =>
  Object.values(chosen).flatMap((check) => [...check(history)]);
