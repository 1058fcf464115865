// The bridge's work: a sync between two namespaces of a real API server, which lies behind the hop.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { mapsIn } from '../support/config-maps.ts';
import { patiently } from './observe.ts';

export async function startSync({ roles, hop, history }, kubernetes, seed: number) {
  const [{ api }] = roles.api;
  const from = await mapsIn(kubernetes, `from-${seed}`);
  const to = await mapsIn(kubernetes, `to-${seed}`);
  const port = await hop.route(Number(new URL(kubernetes.server).port));
  for (const [name, { namespace }] of Object.entries({ hub: from, spoke: to })) {
    const { status, body } = await api('POST', '/v1/clusters', {
      name,
      kubeconfig: kubernetes.kubeconfig(),
      server: `https://${name}.clusters.test:${port}`,
      tlsServerName: 'localhost',
      namespaces: [namespace],
      labels: { role: name },
    });
    expect(status, body.detail).toBe(201);
  }
  await Promise.all([from.create('lasting'), to.create('foreign')]);
  const { status, body } = await api('POST', '/v1/syncs', {
    name: 'maps',
    resource: { apiVersion: 'v1', kind: 'ConfigMap' },
    source: { cluster: 'hub', namespace: from.namespace },
    target: { selector: 'role=spoke', namespace: to.namespace },
  });
  expect(status, body.detail).toBe(201);
  await patiently(async () => 'lasting' in (await to.values()));
  expect(await to.values()).toHaveProperty('lasting');

  const uids = () =>
    Promise.all(
      ['lasting', 'foreign'].map((name) =>
        to.get(name).then(
          ({ metadata }) => metadata.uid,
          () => 'none',
        ),
      ),
    );
  const before = await uids();

  return {
    from,
    to,
    /** Creates, changes and deletes originals until the signal aborts. */
    async keepChanging(dice, stop: AbortSignal) {
      const present = new Set();
      for (let count = 0; !stop.aborted; count += 1) {
        const name = `map-${dice.between(1, 8)}`;
        if (!present.has(name)) await from.create(name, `${count}`).then(() => present.add(name));
        else if (dice.pick([true, true, false])) await from.set(name, `${count}`);
        else await from.remove(name).then(() => present.delete(name));
        await sleep(dice.between(200, 1000));
      }
    },
    async record() {
      const wanted = { ...(await from.values()), foreign: '1' };
      await patiently(async () => isDeepStrictEqual(await to.values(), wanted));
      history.sync = { wanted, found: await to.values(), uids: { before, after: await uids() } };
    },
  };
}
