import { type Notice, severityOf, summaryOf } from '../../notice.ts';
import {
  type Addressee,
  below,
  type Channel,
  isAlert,
  jsonMessage,
  linkTo,
  testText,
} from './receiver.ts';

const LONGEST_SUMMARY = 1024;

function eventsOf(id: string, notice: Notice, to: Addressee): object[] {
  if (!isAlert(notice)) {
    const dedup_key = `rollcall/${to.org}/test/${id}`;
    const payload = { summary: testText(to), source: 'rollcall', severity: 'info' };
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
    source: cluster ?? 'rollcall',
    severity: severityOf(condition),
    timestamp: since,
    class: condition,
    group,
    custom_details: {
      org: to.org,
      reason,
      message,
      labels,
      flapping: notice.flapping || undefined,
    },
  };
  const links = [{ href: linkTo(group === undefined ? cluster : null, to), text: 'Rollcall' }];
  return [{ event_action: 'trigger', dedup_key: incident, payload, links }];
}

/** The Events API v2. */
export const pagerduty: Channel = {
  refusal: 400,
  deduplicates: true,
  render(items, to) {
    const { url, routingKey } = to.destination;
    const endpoint = new URL(url).pathname === '/' ? below(url, '/v2/enqueue') : new URL(url);
    return items
      .flatMap(({ id, notice }) => eventsOf(id, notice, to))
      .map((event) => jsonMessage(endpoint, { routing_key: routingKey, ...event }));
  },
};
