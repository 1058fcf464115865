import { Webhook } from 'standardwebhooks';
import { formatLabels } from '#contract';
import { type AlertEvent, type Notice, severityOf } from '../../notice.ts';
import { type RenderContext, type Receiver, isAlert, testText } from './receiver.ts';

function eventOf(notice: Notice, context: RenderContext): AlertEvent {
  if ('event' in notice) return notice.event;
  const time = new Date(context.now).toISOString();
  return notice.kind === 'test'
    ? { type: 'Test', time, data: { message: testText(context) } }
    : { type: 'Watchdog', time, data: {} };
}

function cloudEvent(id: string, notice: Notice, context: RenderContext): object {
  const event = eventOf(notice, context);
  return {
    specversion: '1.0',
    id,
    source: `/rollcall/orgs/${context.org}`,
    type: `rollcall.${event.type}`,
    subject: ('cluster' in notice && notice.cluster) || undefined,
    time: event.time,
    ...(isAlert(notice) && {
      alertaction: notice.kind,
      alertcondition: notice.condition,
      alertseverity: severityOf(notice),
      alertsource: notice.source,
      alertlocation: notice.location,
      // An attribute of a CloudEvent cannot be an object.
      alertlabels: formatLabels(notice.labels) || undefined,
    }),
    ...(notice.kind === 'trigger' && notice.flapping && { alertflapping: true }),
    datacontenttype: 'application/json',
    data: event,
  };
}

/** CloudEvents, signed as Standard Webhooks. */
export const webhook: Receiver = {
  render: (items, context) =>
    items.map(({ id, notice }) => {
      const { url, secret, former } = context.destination;
      const body = JSON.stringify(cloudEvent(id, notice, context));
      const secrets = [
        secret ?? [],
        former && former.until > context.now ? former.secret : [],
      ].flat();
      const headers = {
        'content-type': 'application/cloudevents+json',
        'webhook-id': id,
        'webhook-timestamp': String(Math.floor(context.now / 1000)),
        'webhook-signature': secrets
          .map((key) => new Webhook(key).sign(id, new Date(context.now), body))
          .join(' '),
      };
      return { url: new URL(url), headers, body };
    }),
};
