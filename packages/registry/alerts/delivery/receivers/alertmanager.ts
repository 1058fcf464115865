import { type AlertNotice, type Notice, severityOf, summaryOf } from '../../notice.ts';
import { type Addressee, below, type Channel, jsonMessage, linkTo, testText } from './receiver.ts';

const PER_REQUEST = 1000;
/** An alert that is not sent again resolves itself after this many intervals. */
const INTERVALS_AHEAD = 4;

const ahead = ({ now, resendMs }: Addressee): string =>
  new Date(now + INTERVALS_AHEAD * resendMs).toISOString();

/** The label set is an alert's identity, so it holds nothing that changes while the alert fires. */
function toAlert(notice: AlertNotice, to: Addressee): object {
  const { kind, cluster, condition, labels, since, reason, message, event, wave } = notice;
  const own = Object.entries(labels)
    .filter(([, value]) => value !== '')
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map(([key, value]) => [`label_${key.replace(/\W/g, '_')}`, value] as const);
  return {
    labels: {
      alertname: `Rollcall${condition}`,
      org: to.org,
      cluster: cluster ?? undefined,
      severity: severityOf(condition),
      wave: wave?.toString(),
      ...Object.fromEntries(own),
    },
    annotations: {
      summary: summaryOf(notice),
      reason,
      description: message,
      flapping: notice.flapping ? 'true' : undefined,
    },
    generatorURL: linkTo(cluster, to),
    startsAt: since,
    endsAt: kind === 'trigger' ? ahead(to) : event.time,
  };
}

/** With no startsAt, Alertmanager would date the start at endsAt, in the future. */
const signal = (alertname: string, summary: string, to: Addressee): object => ({
  labels: { alertname, org: to.org, severity: 'none' },
  annotations: { summary },
  startsAt: new Date(to.now).toISOString(),
  endsAt: ahead(to),
});

async function alertsOf(notice: Notice, to: Addressee): Promise<object[]> {
  if (notice.kind === 'event') return [];
  if (notice.kind === 'test') return [signal('RollcallTest', testText(to), to)];
  if (notice.kind !== 'refresh') return [toAlert(notice, to)];
  const firing = (await to.firing()).map((one) => toAlert(one, to));
  if (!to.subscription.watchdog) return firing;
  return [
    signal('RollcallWatchdog', "This always fires while Rollcall's notifier runs.", to),
    ...firing,
  ];
}

/** One lane serves all clusters, so that a refresh cannot overtake a resolve. */
export const alertmanager: Channel = {
  batch: PER_REQUEST,
  refusal: 400,
  deduplicates: true,
  async render(items, to) {
    const alerts = (await Promise.all(items.map(({ notice }) => alertsOf(notice, to)))).flat();
    const url = below(to.destination.url, '/api/v2/alerts');
    // Replicas get a request even when nothing fires, so that one that is down shows as failing.
    const fewest = to.destination.moreUrls ? 1 : 0;
    return Array.from(
      { length: Math.max(fewest, Math.ceil(alerts.length / PER_REQUEST)) },
      (_, index) => jsonMessage(url, alerts.slice(index * PER_REQUEST, (index + 1) * PER_REQUEST)),
    );
  },
};
