import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { defer } from './cleanup.ts';
import { enrol } from './fleet.ts';

export const holdOpen = (_, response) => response.writeHead(200).write('{}\n');

/** A registered cluster that gives `answer` to all that comes through the gateway, and keeps it. */
export async function relaying(caller, name, options = {}) {
  const { org = 'default', fields, answer = (_, response) => response.end('{}') } = options;
  const cluster = await enrol(caller, name, fields);
  const relayed = [];
  cluster.setFault((request, response) => {
    if (request.headers['user-agent'] === 'rollcall') return false;
    relayed.push(request);
    answer(request, response);
  });
  return Object.assign(cluster, { relayed, at: (path) => `/k8s/${org}/${name}${path}` });
}

/** Sends a path exactly as it is written, which fetch would tidy. Resolves on the reply's head. */
export async function openRaw({ url, token }, path, { method = 'GET', headers = {}, body } = {}) {
  const sent = request(url, {
    path,
    method,
    agent: false,
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  defer(() => sent.destroy());
  sent.on('error', () => {}).end(body);
  const [response, socket] = await Promise.race([once(sent, 'response'), once(sent, 'upgrade')]);
  const ended = new Promise((resolve) => (socket ?? response).on('close', resolve));
  return { status: response.statusCode, headers: response.headers, response, socket, ended };
}

export async function callRaw(caller, path, options = {}) {
  const { status, headers, response } = await openRaw(caller, path, options);
  return { status, headers, body: await text(response) };
}

/** Opens a Kubernetes watch. `events` grows as they arrive. */
export async function watchRaw(caller, path) {
  const { response, ...reply } = await openRaw(caller, path);
  const events = [];
  let unfinished = '';
  response.setEncoding('utf8').on('data', (chunk) => {
    const lines = (unfinished + chunk).split('\n');
    unfinished = lines.pop();
    events.push(...lines.map((line) => JSON.parse(line)));
  });
  response.on('error', () => {});
  const seen = () =>
    events.map(({ type, object }) => `${type} ${object.metadata.name ?? ''}`.trim());
  return { ...reply, events, seen };
}
