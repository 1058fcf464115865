import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { defer } from './cleanup.ts';
import { freePort } from './processes.ts';

/**
 * An HTTP server that keeps what it is sent. `answer` gives a status, or a status and headers;
 * nothing makes it hang. `taken` holds the requests that got a 2xx.
 */
export async function startReceiver(answer: (request) => unknown = () => 200) {
  const port = await freePort();
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const { url: path, headers } = request;
    const seen = { path, headers, body, json: JSON.parse(body || 'null'), at: Date.now() };
    receiver.requests.push(seen);
    const [status, sent] = [receiver.answer(seen)].flat();
    if (status < 300) receiver.taken.push(seen);
    if (status) response.writeHead(status, sent).end();
  });
  const receiver = {
    url: `http://127.0.0.1:${port}`,
    answer,
    requests: [],
    taken: [],
    /** A webhook's alerts so far, such as `trigger prod`. */
    alerts: () => receiver.taken.map(({ json }) => `${json.alertaction} ${json.subject}`),
    start: () => once(server.listen(port, '127.0.0.1'), 'listening'),
    stop() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
  defer(receiver.stop);
  await receiver.start();
  return receiver;
}

/** Stands in for a Slack incoming webhook: JSON with `text`, and one message a second. */
export function startSlack() {
  let last = 0;
  return startReceiver(({ json, at }) => {
    if (typeof json?.text !== 'string') return 400;
    if (at - last < 1000) return [429, { 'retry-after': '1' }];
    last = at;
    return 200;
  });
}

/** Stands in for PagerDuty's Events API v2. `open` holds the keys of open incidents. */
export async function startPagerDuty(routingKey: string) {
  const open = new Set();
  const receiver = await startReceiver(({ path, json }) => {
    const { routing_key, event_action, dedup_key, payload = {} } = json;
    if (path !== '/v2/enqueue') return 404;
    if (routing_key !== routingKey || !(dedup_key?.length <= 255)) return 400;
    if (event_action === 'resolve') return (open.delete(dedup_key), 202);
    const severities = ['critical', 'error', 'warning', 'info'];
    const whole =
      payload.summary?.length <= 1024 && payload.source && severities.includes(payload.severity);
    if (event_action !== 'trigger' || !whole) return 400;
    return (open.add(dedup_key), 202);
  });
  return Object.assign(receiver, { open });
}

/** Subscribes a receiver, a new webhook unless one is given, and returns it with its `secret`. */
export async function subscribe(rollcall, name, fields = {}, receiver = undefined) {
  receiver ??= await startReceiver();
  const request = { name, kind: 'webhook', url: receiver.url, ...fields };
  const { status, body } = await rollcall.api('POST', '/v1/subscriptions', request);
  expect(status, body.detail).toBe(201);
  return Object.assign(receiver, { secret: body.secret });
}

export const deliveriesOf = async (rollcall, name) =>
  (await rollcall.api('GET', `/v1/subscriptions/${name}/deliveries?limit=1000`)).body.deliveries;
