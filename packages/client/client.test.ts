import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RollcallError } from '#contract';
import { NoAnswerError, RollcallClient } from './index.ts';

/** A server that gives each request the next of these answers. */
async function scripted(...answers) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    answers.shift()(response);
  });
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/behind/`;
  return { client: new RollcallClient({ url, token: 'secret' }), requests, stop };
}

const json = (body) => (response) =>
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));

const problem = (status, code) => (response) =>
  response
    .writeHead(status, { 'content-type': 'application/problem+json', 'retry-after': '0.01' })
    .end(JSON.stringify({ type: 'about:blank', title: '', status, code, detail: `It is ${code}` }));

const event = (position) => `id: ${position}\ndata: {"position":${position}}\n\n`;

const stream = (text, ending) => (response) =>
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .write(text, () => ending && response[ending]());

test('a request keeps the path of the base URL, and a reply keeps fields that are new', async () => {
  const { client, requests } = await scripted(json({ name: 'a', invented: true }));
  const reply = await client.call('getCluster', { name: 'a', query: { asOf: 0 } });
  expect(reply).toEqual({ name: 'a', invented: true });
  expect(requests).toEqual(['/behind/v1/clusters/a?asOf=0']);
});

test.each(['', '..', 'a/status', 'a?x'])('the name "%s" never reaches a path', async (name) => {
  const { client, requests } = await scripted();
  await expect(client.call('removeCluster', { name })).rejects.toThrow('DNS label');
  expect(requests).toEqual([]);
});

test('a rate limit is waited out, and any other refusal throws its code', async () => {
  const { client } = await scripted(problem(429, 'rate_limited'), problem(403, 'forbidden'));
  await expect(client.call('listOrgs', {})).rejects.toEqual(
    new RollcallError('forbidden', 'It is forbidden'),
  );
});

test('a redirect is reported and not followed, and a web page is no reply', async () => {
  const { client, requests } = await scripted(
    (response) => response.writeHead(302, { location: '/sign-in' }).end(),
    (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<html>'),
  );
  await expect(client.call('whoami', {})).rejects.toThrow('a redirect to /sign-in');
  await expect(client.call('whoami', {})).rejects.toThrow('HTTP 200, text/html');
  expect(requests).toHaveLength(2);
});

test('a server that is away is named with the cause', async () => {
  const { client, stop } = await scripted();
  stop();
  const error = await client.call('whoami', {}).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(NoAnswerError);
  expect(error.message).toMatch(/at http:\/\/127.0.0.1.*ECONNREFUSED/);
});

test('a malformed token or URL is refused without being quoted', () => {
  const make = (url, token) => () => new RollcallClient({ url, token });
  expect(make('http://127.0.0.1', 'top\nsecret')).toThrow(/^The token (?!.*secret)/);
  expect(make('http://me:secret@127.0.0.1', 'a')).toThrow(/^Write (?!.*secret)/);
  expect(make('localhost:7480', 'a')).toThrow('https://');
});

test.each([
  [401, 'unauthenticated'],
  [403, 'forbidden'],
  [410, 'position_gone'],
])('a watch resumes after every kind of break, until a %i ends it', async (status, code) => {
  const { client, requests } = await scripted(
    json({ events: [{ position: 4 }] }),
    stream('id: 4\n\n: still here\n\n', 'destroy'),
    stream(`${event(5)}id: 6\ndata: {"posi`, 'end'),
    problem(503, 'unavailable'),
    stream(event(6) + event(7), 'end'),
    problem(status, code),
  );
  const seen = [];
  const watching = async () => {
    for await (const { position } of client.watch()) seen.push(position);
  };
  await expect(watching()).rejects.toMatchObject({ code });
  expect(seen).toEqual([5, 6, 7]);
  expect(requests.slice(1).map((url) => url.split('after=')[1])).toEqual(['4', '4', '5', '5', '7']);
});

test('a watch gives up on a connection that falls silent', async () => {
  const { client } = await scripted(stream(event(1)), stream(event(2)));
  const events = client.watch({ after: 0 });
  await events.next();
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  const next = events.next();
  await vi.advanceTimersByTimeAsync(46_000);
  vi.useRealTimers();
  expect((await next).value).toEqual({ position: 2 });
  await events.return(undefined);
});

test('aborting a watch ends it with no error', async () => {
  const { client } = await scripted(stream(event(1)));
  const controller = new AbortController();
  const events = client.watch({ after: 0, signal: controller.signal });
  await events.next();
  const next = events.next();
  controller.abort();
  expect((await next).done).toBe(true);
});
