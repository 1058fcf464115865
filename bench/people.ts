// The gateway for a signed-in person with one grant and with 1,000, and what the exec plugin costs kubectl.
import { startKubernetes } from '../test/support/kubernetes.ts';
import { newLaptop, signInAs, startWithIssuer } from '../test/support/issuer.ts';
import { startBackend } from '../test/support/modes.ts';
import { succeed } from '../test/support/processes.ts';
import { findProgram } from '../test/support/programs.ts';
import { callerOf } from './support/caller.ts';
import {
  atLeast,
  atMost,
  forEach,
  medianMs,
  percentile,
  ratePerSecond,
  round,
} from './support/figures.ts';

const MAP = '/api/v1/namespaces/default/configmaps/map';
/** Each org has a person of its name, whose own grant is the last that the gateway comes to. */
const ORGS = {
  one: { others: 0 },
  many: { others: 999, forWhom: (index) => `team-${index}` },
  all: { others: 999, forWhom: () => 'all' },
};

export async function* measure() {
  const { env } = await startBackend('PostgreSQL with Redis', { durable: true });
  const kubernetes = await startKubernetes();
  await kubernetes.api('POST', MAP.replace('/map', ''), { metadata: { name: 'map' } });
  const orgs = Object.keys(ORGS);
  const { rollcall } = await startWithIssuer({
    accounts: Object.fromEntries(orgs.map((org) => [org, { name: org, groups: [org] }])),
    env: {
      ...env,
      ROLLCALL_RATE_LIMIT: '0',
      ROLLCALL_OIDC_MAPPING: orgs.map((org) => `${org}=${org}:viewer`).join(),
    },
  });

  const people = {};
  for (const [org, { others, forWhom }] of Object.entries(ORGS)) {
    const { token } = (
      await rollcall.api('POST', '/v1/orgs', { name: org, allowedCidrs: ['127.0.0.0/8'] })
    ).body;
    const create = (kind, body) => rollcall.api('POST', `/v1/${kind}`, body, { token });
    await create('clusters', {
      name: 'real',
      kubeconfig: kubernetes.kubeconfig(),
      labels: { team: 'own' },
    });
    await create('grants', { name: 'z', groups: [org], gateway: 'read', scope: 'team=own' });
    await forEach([...Array(others).keys()], 8, (index) =>
      create('grants', {
        name: `g-${index}`,
        groups: [forWhom(index)],
        gateway: 'read',
        scope: `team=t${index}`,
      }),
    );
    const laptop = await newLaptop();
    await laptop.login([rollcall.url], (url) => signInAs(org, url));
    const { status } = JSON.parse((await laptop.cli(['credential'])).stdout);
    people[org] = {
      laptop,
      token: status.token,
      call: callerOf(rollcall.url, status.token),
      rates: [],
    };
  }

  // Turns of a few seconds each, so that a drift of the machine falls on all alike.
  for (let turn = 0; turn < 7; turn += 1) {
    for (const [org, { call, rates }] of Object.entries(people))
      rates.push(await ratePerSecond(() => call(`/k8s/${org}/real${MAP}`), 16, 3));
  }
  const rateOf = (org) => percentile(people[org].rates, 0.5);
  for (const [org, work] of [
    ['many', '1,000 grants in the org'],
    ['all', '1,000 grants that all name the caller'],
  ]) {
    const detail = `${round(rateOf(org))} against ${round(rateOf('one'))}/s`;
    yield atLeast(
      `Get one ConfigMap with ${work}, over one grant`,
      rateOf(org) / rateOf('one'),
      1,
      '×',
      detail,
    );
  }

  const { laptop, token } = people.one;
  await laptop.cli(['kubeconfig', '--merge']);
  const kubectl = (...flags) =>
    medianMs(31, () =>
      succeed(findProgram('kubectl'), ['--context=real', 'get', 'configmap', 'map', ...flags], {
        env: laptop.env,
      }),
    );
  const withPlugin = await kubectl();
  await succeed(
    findProgram('kubectl'),
    ['config', 'set-credentials', 'plain', `--token=${token}`],
    { env: laptop.env },
  );
  const withToken = await kubectl('--user=plain');
  yield atMost(
    'Time that `rollcall credential` adds to kubectl',
    withPlugin - withToken,
    150,
    ' ms',
    `${round(withPlugin)} against ${round(withToken)} ms`,
  );
}
