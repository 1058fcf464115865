import { customCheckName } from '#contract';
import { metricLabels } from '../../../clusters/metric-labels.ts';
import { type AlertNotice, type Notice, severityOf, summaryOf } from '../../notice.ts';
import {
  type RenderContext,
  urlWithRoute,
  type Receiver,
  jsonMessage,
  linkTo,
  testText,
} from './receiver.ts';

const PER_REQUEST = 1000;
/** An alert that is not sent again resolves itself after this many intervals. */
const INTERVALS_AHEAD = 4;

const expiryOf = ({ now, resendMs }: RenderContext): string =>
  new Date(now + INTERVALS_AHEAD * resendMs).toISOString();

/** The label set is an alert's identity, so it holds nothing that changes while the alert fires. */
function toAlert(notice: AlertNotice, context: RenderContext): object {
  const { kind, cluster, condition, labels, since, reason, message, event, wave } = notice;
  const check = customCheckName(condition);
  return {
    labels: {
      alertname: `Rollcall${check ? 'Check' : condition}`,
      check,
      org: context.org,
      cluster: cluster ?? undefined,
      source: notice.source,
      location: notice.location,
      severity: severityOf(notice),
      wave: wave?.toString(),
      ...metricLabels(labels),
    },
    annotations: {
      summary: summaryOf(notice),
      reason,
      description: message,
      flapping: notice.flapping ? 'true' : undefined,
    },
    generatorURL: linkTo(cluster, context),
    startsAt: since,
    endsAt: kind === 'trigger' ? expiryOf(context) : event.time,
  };
}

/** With no startsAt, Alertmanager would date the start at endsAt, in the future. */
const signal = (alertname: string, summary: string, context: RenderContext): object => ({
  labels: { alertname, org: context.org, severity: 'none' },
  annotations: { summary },
  startsAt: new Date(context.now).toISOString(),
  endsAt: expiryOf(context),
});

async function alertsOf(notice: Notice, context: RenderContext): Promise<object[]> {
  if (notice.kind === 'event') return [];
  if (notice.kind === 'test') return [signal('RollcallTest', testText(context), context)];
  if (notice.kind !== 'refresh') return [toAlert(notice, context)];
  const firing = (await context.firing()).map((one) => toAlert(one, context));
  if (!context.subscription.watchdog) return firing;
  return [
    signal('RollcallWatchdog', "This always fires while Rollcall's notifier runs.", context),
    ...firing,
  ];
}

/** One lane serves all clusters, so that a refresh cannot overtake a resolve. */
export const alertmanager: Receiver = {
  batch: PER_REQUEST,
  refusal: 400,
  deduplicates: true,
  async render(items, context) {
    const alerts = (await Promise.all(items.map(({ notice }) => alertsOf(notice, context)))).flat();
    const url = urlWithRoute(context.destination.url, '/api/v2/alerts');
    // Replicas get a request even when nothing fires, so that one that is down shows as failing.
    const fewest = context.destination.moreUrls ? 1 : 0;
    return Array.from(
      { length: Math.max(fewest, Math.ceil(alerts.length / PER_REQUEST)) },
      (_, index) => jsonMessage(url, alerts.slice(index * PER_REQUEST, (index + 1) * PER_REQUEST)),
    );
  },
};
