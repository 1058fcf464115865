import { type Notice, severityOf, summaryOf } from '../../notice.ts';
import {
  type RenderContext,
  urlWithRoute,
  type Receiver,
  isAlert,
  jsonMessage,
  linkTo,
  testText,
} from './receiver.ts';

const LONGEST_SUMMARY = 1024;

function eventsOf(id: string, notice: Notice, context: RenderContext): object[] {
  if (!isAlert(notice)) {
    const dedup_key = `rollcall/${context.org}/test/${id}`;
    const payload = { summary: testText(context), source: 'rollcall', severity: 'info' };
    return [
      { event_action: 'trigger', dedup_key, payload },
      { event_action: 'resolve', dedup_key },
    ];
  }
  const { kind, incident, cluster, condition, reason, message, since, labels, group } = notice;
  if (kind === 'resolve') return [{ event_action: 'resolve', dedup_key: incident }];
  const summary =
    group === undefined ? summaryOf(notice) : `Clusters with ${group}: ${summaryOf(notice)}`;
  const payload = {
    summary: summary.slice(0, LONGEST_SUMMARY),
    source: cluster ?? notice.source ?? 'rollcall',
    severity: severityOf(notice),
    timestamp: since,
    class: condition,
    group,
    custom_details: {
      org: context.org,
      reason,
      message,
      labels,
      flapping: notice.flapping || undefined,
    },
  };
  const links = [{ href: linkTo(group === undefined ? cluster : null, context), text: 'Rollcall' }];
  return [{ event_action: 'trigger', dedup_key: incident, payload, links }];
}

/** The Events API v2. */
export const pagerduty: Receiver = {
  refusal: 400,
  deduplicates: true,
  render(items, context) {
    const { url, routingKey } = context.destination;
    const endpoint =
      new URL(url).pathname === '/' ? urlWithRoute(url, '/v2/enqueue') : new URL(url);
    return items
      .flatMap(({ id, notice }) => eventsOf(id, notice, context))
      .map((event) => jsonMessage(endpoint, { routing_key: routingKey, ...event }));
  },
};
