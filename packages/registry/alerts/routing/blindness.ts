import { blindMessage, type Observation } from '../../clusters/active-alerts.ts';
import type { AlertEvent } from '../notice.ts';
import type { AlertState, ClusterAlerts, Wave } from './state.ts';
import { FLAPPING_WINDOW_MS, recordRecovery, recordActive } from './timing.ts';

/** A wave grows while clusters go blind at most this far apart, though not for ever. */
export const WAVE_GAP_MS = 60_000;
const LONGEST_WAVE_MS = 5 * 60_000;

/** When a cluster became blind or was seen again, and in which org. */
interface Moment {
  org: string;
  time: string;
}

const probingEvent = ({ org, time }: Moment, condition: Observation): AlertEvent & Moment => ({
  type: 'ProberConditionChanged',
  org,
  time,
  data: { type: 'Probing', ...condition },
});

/** Release 0.1.0 stored one Probing alert with no wave, and counted its clusters apart. */
export function adoptReleasedAlert(self: ClusterAlerts, clusters: number): void {
  for (const alert of self.alerts.filter(({ location }) => !location)) {
    const began = Date.parse(alert.event.time);
    alert.wave ??= { number: 1, clusters, began, joinUntil: began + WAVE_GAP_MS, closed: false };
  }
}

/**
 * The alert that a cluster joins when it goes blind: a wave that still grows, or its own last one
 * if that returns. Never a wave that other clusters merely hold open, which would hide it.
 */
function alertToJoin(
  self: ClusterAlerts,
  { lastWave }: ClusterAlerts,
  time: number,
): AlertState | undefined {
  const grows = (wave: Wave): boolean => time <= wave.joinUntil;
  const returns = (wave: Wave): boolean =>
    wave.number === lastWave?.number &&
    (wave.clusters === 0 || grows(wave)) &&
    (lastWave.joined >= wave.began || time - (lastWave.left ?? 0) <= FLAPPING_WINDOW_MS);
  const own = self.alerts.find(({ wave }) => wave && returns(wave));
  // A cluster that flaps stays in its own wave, or it would make each new one flap too.
  if (own?.flapping) return own;
  return self.alerts.find(({ wave }) => wave && grows(wave) && !wave.closed) ?? own;
}

function freeNumber({ alerts }: ClusterAlerts): number {
  const taken = new Set(alerts.map(({ wave }) => wave?.number));
  let number = 1;
  while (taken.has(number)) number += 1;
  return number;
}

/** Begins a new alert, or brings back one that had ended. */
function beginWave(
  self: ClusterAlerts,
  ended: AlertState | undefined,
  ready: Observation,
  moment: Moment,
): Wave {
  const time = Date.parse(moment.time);
  const { reason, lastTransitionTime } = ready;
  const message = blindMessage(ready);
  const event = probingEvent(moment, { status: 'False', reason, message, lastTransitionTime });
  const active = { since: lastTransitionTime, seenSince: lastTransitionTime, reason, message };
  const alert: AlertState = ended ?? { ...active, condition: 'Probing', event, told: {} };
  if (!ended) self.alerts.push(alert);
  const flapped = alert.flapping ?? false;
  recordActive(alert, active, event, time);
  alert.wave = {
    number: alert.wave?.number ?? freeNumber(self),
    clusters: 0,
    began: time,
    joinUntil: time + WAVE_GAP_MS,
    closed: flapped && alert.flapping === true,
  };
  return alert.wave;
}

/** Records that Rollcall can no longer see a cluster. */
export function recordBlindness(
  self: ClusterAlerts,
  cluster: ClusterAlerts,
  ready: Observation,
  moment: Moment,
): void {
  const time = Date.parse(moment.time);
  const alert = alertToJoin(self, cluster, time);
  const wave = alert?.wave?.clusters ? alert.wave : beginWave(self, alert, ready, moment);
  const joinedAlready = cluster.lastWave !== undefined && cluster.lastWave.joined >= wave.began;
  if (!joinedAlready) wave.joinUntil = Math.min(time + WAVE_GAP_MS, wave.began + LONGEST_WAVE_MS);
  wave.clusters += 1;
  cluster.blind = true;
  cluster.lastWave = { number: wave.number, joined: time };
}

/** Records that a blind cluster is seen again, or was removed. Its wave ends with the last one. */
export function endBlindness(self: ClusterAlerts, cluster: ClusterAlerts, moment: Moment): void {
  const time = Date.parse(moment.time);
  const { number = 1, joined = 0 } = cluster.lastWave ?? {};
  cluster.blind = false;
  cluster.lastWave = { number, joined, left: time };
  const alert = self.alerts.find(({ wave }) => wave?.number === number);
  if (!alert?.wave) return;
  alert.wave.clusters -= 1;
  if (alert.wave.clusters > 0) return;
  const event = probingEvent(moment, {
    status: 'True',
    reason: 'Healthy',
    message: '',
    lastTransitionTime: moment.time,
  });
  recordRecovery(alert, 'Healthy', event, time);
}
