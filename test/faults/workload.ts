// What users and clusters do while faults strike. All of it is recorded in the history.
import { setTimeout as sleep } from 'node:timers/promises';
import { RollcallClient } from '#client';
import { base64 } from '../support/certificates.ts';
import { defer } from '../support/cleanup.ts';
import type { History } from './checker.ts';
import { fires, patiently } from './observe.ts';

/** Writes until the signal aborts. The names that it registers all stand for one healthy cluster. */
export async function keepWriting(
  { history, apis },
  cluster,
  dice,
  writer: string,
  stop: AbortSignal,
) {
  const { cert, key } = await cluster.ca.issue({ commonName: writer });
  const { server, caData } = cluster;
  const registration = (name: string, token: string) => ({
    name,
    force: true,
    static: { server, caData, token, certData: base64(cert), keyData: base64(key) },
  });
  const names = [];

  async function write(keyOf: (reply) => string, ...request) {
    const { status = 503, body } = await dice
      .pick(apis)
      .api(...request)
      .catch(() => ({}));
    const outcome = status < 300 ? 'acknowledged' : status === 503 ? 'unknown' : 'refused';
    history.writes.push({ key: keyOf(body), outcome });
    if (status === 500)
      history.answers.push({
        what: request.slice(0, 2).join(' '),
        status,
        ms: 0,
        wanted: 503,
        withinMs: 0,
      });
    return outcome === 'acknowledged';
  }

  const register = async (id) =>
    (await write(() => `ClusterRegistered ${id}`, 'POST', '/v1/clusters', registration(id, id))) &&
    names.push(id);
  const annotate = (id, name) =>
    write(() => `ClusterUpdated ${id}`, 'PATCH', `/v1/clusters/${name}`, {
      annotations: { write: id },
    });
  const rotate = (id, name) =>
    write(
      (reply) => `ClusterRotated ${name} ${reply?.credential?.generation}`,
      'POST',
      '/v1/clusters',
      registration(name, id),
    );
  const issueToken = (id) =>
    write(() => `TokenCreated ${id}`, 'POST', '/v1/tokens', { name: id, role: 'viewer' });
  function remove(_id, name) {
    names.splice(names.indexOf(name), 1);
    return write(() => `ClusterDeregistered ${name}`, 'DELETE', `/v1/clusters/${name}`);
  }

  for (let count = 0; !stop.aborted; count += 1) {
    const action =
      names.length < 3
        ? register
        : dice.pick([register, annotate, annotate, annotate, rotate, issueToken, remove]);
    await action(`${writer}-${count}`, dice.pick(names));
    await sleep(dice.between(0, 500));
  }
}

/** Takes an org's `flaky` down again and again. A lasting outage goes on until it is alerted, or for a minute. */
export async function keepFailing(org, dice, stop: AbortSignal) {
  const { history, flaky, hook } = org;
  const firing = () => fires(org, 'Ready', 'flaky');
  for (let lasting = true; !stop.aborted; lasting = dice.pick([true, false])) {
    await sleep(dice.between(500, 4000));
    const start = Date.now();
    if (dice.pick([true, true, false])) await flaky.stop();
    else flaky.setFault('hang');
    await (lasting ? patiently(firing) : sleep(dice.between(100, 1500)));
    const triggered = hook.taken.some(
      ({ json }) =>
        json.subject === 'flaky' &&
        json.data.data.status === 'False' &&
        Date.parse(json.time) >= start,
    );
    // Behind an alert that already fires, an outage pages nobody again.
    history.outages.push({
      cluster: 'flaky',
      start,
      end: Date.now(),
      lasting: lasting && (triggered || !firing()),
    });
    flaky.setFault(undefined);
    await flaky.start();
    await patiently(() => !firing());
  }
}

/** Follows the log from its start through one API, as a program would. */
export function keepWatching(history: History, { url, token }) {
  const seen = [];
  const stop = new AbortController();
  history.watchers.push(seen);
  defer(() => stop.abort());
  void (async () => {
    for await (const { hash } of new RollcallClient({ url, token }).watch({
      after: 0,
      signal: stop.signal,
    }))
      seen.push(hash);
  })().catch((error) => seen.push(error.message));
}

/** Takes the export, once every watcher has had time to reach its end. */
export async function recordLog(history: History, { url, token }) {
  await patiently(async () => {
    const reply = await fetch(`${url}/v1/audit/export`, {
      headers: { authorization: `Bearer ${token}` },
    });
    history.log = (await reply.text()).trim().split('\n');
    return history.watchers.every((seen) => seen.length === history.log.length);
  });
}
