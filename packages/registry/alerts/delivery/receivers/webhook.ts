import { Webhook } from 'standardwebhooks';
import type { Cause, Notice } from '../../notice.ts';
import { type Addressee, type Channel, isAlert, testText } from './receiver.ts';

function causeOf(notice: Notice, to: Addressee): Cause {
  if ('event' in notice) return notice.event;
  const time = new Date(to.now).toISOString();
  return notice.kind === 'test'
    ? { type: 'Test', time, data: { message: testText(to) } }
    : { type: 'Watchdog', time, data: {} };
}

function cloudEvent(id: string, notice: Notice, to: Addressee): object {
  const event = causeOf(notice, to);
  return {
    specversion: '1.0',
    id,
    source: `/rollcall/orgs/${to.org}`,
    type: `rollcall.${event.type}`,
    subject: ('cluster' in notice && notice.cluster) || undefined,
    time: event.time,
    ...(isAlert(notice) && { alertaction: notice.kind, alertcondition: notice.condition }),
    ...(notice.kind === 'trigger' && notice.flapping && { alertflapping: true }),
    datacontenttype: 'application/json',
    data: event,
  };
}

/** CloudEvents, signed as Standard Webhooks. */
export const webhook: Channel = {
  render: (items, to) =>
    items.map(({ id, notice }) => {
      const { url, secret, former } = to.destination;
      const body = JSON.stringify(cloudEvent(id, notice, to));
      const secrets = [secret ?? [], former && former.until > to.now ? former.secret : []].flat();
      const headers = {
        'content-type': 'application/cloudevents+json',
        'webhook-id': id,
        'webhook-timestamp': String(Math.floor(to.now / 1000)),
        'webhook-signature': secrets
          .map((key) => new Webhook(key).sign(id, new Date(to.now), body))
          .join(' '),
      };
      return { url: new URL(url), headers, body };
    }),
};
