import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { base64 } from '../support/certificates.ts';
import { holding, newOrg, newToken, simulate } from '../support/fleet.ts';
import { createProvider } from '../support/providers.ts';
import { startRollcall } from '../support/rollcall.ts';

// One token, and the tokens that it makes, call the API at random. What they reach is measured
// at the clusters: it is the requests that arrive there with a credential that they never held.

const RUNS = 30;
const GUARDED = 'a-credential-that-the-caller-never-held';
const ASKED = ['shop/pods', 'shop/secrets', 'bank/pods'];

const orgs = Array.from({ length: RUNS }, (_, index) => `org-${index}`);
let rollcall, servers, ownCredential;

beforeAll(async () => {
  const provider = await createProvider({ orgs });
  await provider.give(GUARDED);
  rollcall = await startRollcall({
    roles: 'api',
    env: { ...provider.env, ROLLCALL_RATE_LIMIT: '0' },
  });
  servers = { dev: await simulate({ token: GUARDED }), prod: await simulate({ token: GUARDED }) };
  const { cert, key } = await servers.dev.ca.issue({ commonName: 'caller' });
  ownCredential = { certData: base64(cert), keyData: base64(key) };
});

const oneOf = fc.constantFrom;
const name = oneOf('prod', 'prod', 'dev', 'new');
const role = oneOf('admin', 'admin', 'editor');
const selector = oneOf('', 'env=dev', 'env!=prod', 'x=y');
const settings = fc.record(
  {
    labels: oneOf({ env: 'dev' }, { env: 'dev', x: 'y' }, { env: 'prod', x: 'y' }),
    namespaces: oneOf([], ['shop'], ['bank']),
  },
  { requiredKeys: ['labels'] },
);
const step = (kind, fields) => fc.record({ kind: fc.constant(kind), by: fc.nat(3), ...fields });
const token = step('token', {
  role,
  selector: oneOf('x=y', 'x=y', ''),
  gateway: oneOf('none', 'read', 'write'),
});
const anyStep = fc.oneof(
  token,
  { weight: 3, arbitrary: step('patch', { name, settings }) },
  {
    weight: 2,
    arbitrary: step('register', {
      name,
      settings,
      server: oneOf('dev', 'prod'),
      provided: fc.boolean(),
    }),
  },
  step('remove', { name }),
  step('sync', { name, selector }),
);
// Each sequence starts with a token, so that most have two callers.
const steps = fc
  .tuple(token, fc.array(anyStep, { minLength: 10, maxLength: 14 }))
  .map((parts) => parts.flat());
const founder = fc.record({
  role,
  gateway: oneOf('read', 'write'),
  selector: oneOf('env=dev', 'env!=prod', ''),
});

function register(caller, { name, settings, server: which, provided }) {
  const { server, caData } = servers[which];
  const credential = provided
    ? { credentialProvider: { name: 'cloud', server, caData } }
    : { static: { server, caData, ...ownCredential } };
  return caller.api('POST', '/v1/clusters', { name, ...settings, ...credential, force: true });
}

const calls = {
  register,
  token: (caller, { role, gateway, selector }, name) =>
    caller.api('POST', '/v1/tokens', { name, role, gateway, selector }),
  patch: (caller, { name, settings }) => caller.api('PATCH', `/v1/clusters/${name}`, settings),
  remove: (caller, { name }) => caller.api('DELETE', `/v1/clusters/${name}`),
  sync: (caller, { name: cluster, selector }, name) =>
    caller.api('POST', '/v1/syncs', {
      name,
      resource: { apiVersion: 'v1', kind: 'Secret' },
      source: { cluster, namespace: 'shop' },
      target: { selector },
    }),
};

const isGuarded = ({ credential }) => credential?.kind === 'provider';

/** Entries such as `prod shop secrets`. */
async function reachOf(org, callers) {
  for (const { requests } of Object.values(servers)) requests.length = 0;
  const { clusters } = (await callers[0].api('GET', '/v1/clusters')).body;
  const paths = clusters
    .filter(isGuarded)
    .flatMap(({ name }) => ASKED.map((asked) => `${name}/api/v1/namespaces/${asked}`));
  for (const caller of callers) {
    await Promise.all(paths.map((path) => caller.api('GET', `/k8s/${org}/${path}`)));
  }
  return Object.entries(servers).flatMap(([server, { requests }]) =>
    requests
      .filter(({ authorization }) => authorization === `Bearer ${GUARDED}`)
      .map(({ path }) => [server, ...path.split('/').slice(-2)].join(' ')),
  );
}

/** The servers that some sync reads or writes with the guarded credential. */
async function syncedServers(owner) {
  const ends = [];
  for (const { source, target } of (await owner.api('GET', '/v1/syncs')).body.syncs) {
    const query = new URLSearchParams({ selector: target.selector });
    ends.push(...(await owner.api('GET', `/v1/clusters?${query}`)).body.clusters);
    ends.push((await owner.api('GET', `/v1/clusters/${source.cluster}`)).body);
  }
  const guarded = ends.filter(isGuarded);
  return Object.keys(servers).filter((key) =>
    guarded.some(({ endpoint }) => endpoint === servers[key].server),
  );
}

async function play({ role, ...reach }, steps, accepted) {
  const org = orgs.pop();
  const owner = await newOrg(rollcall, org);
  for (const [name, namespaces] of Object.entries({ dev: [], prod: ['shop'] })) {
    const settings = { labels: { env: name }, namespaces };
    await register(owner, { name, settings, server: name, provided: true });
  }
  const family = [await newToken(owner, 'founder', role, reach)];

  const had = await reachOf(org, family);
  expect(had).toContain('dev shop pods');
  // An admin may lift the bound of a cluster that it reaches.
  if (role === 'admin') had.push(...had.map((entry) => entry.replace('shop', 'bank')));
  const expectNoGain = async (callers) => {
    expect(had).toEqual(expect.arrayContaining(await reachOf(org, callers)));
    if (role !== 'admin') return;
    expect(had.map((entry) => entry.split(' ')[0])).toEqual(
      expect.arrayContaining(await syncedServers(owner)),
    );
  };

  for (const [index, step] of steps.entries()) {
    const caller = family.at(-1 - (step.by % family.length));
    const { status, body } = await calls[step.kind](caller, step, `made-${index}`);
    expect([200, 201, 403, 404], body.detail).toContain(status);
    if (status >= 400) continue;
    accepted.add(step.kind);
    if (step.kind === 'token') family.push(holding(rollcall, body.token));
    else if (step.kind !== 'remove') await expectNoGain(family.slice(0, 1));
  }
  await expectNoGain(family);
}

test('no sequence of calls gives a token, or those that it makes, more than it had', async () => {
  const accepted = new Set();
  await fc.assert(
    fc.asyncProperty(founder, steps, (first, rest) => play(first, rest, accepted)),
    { seed: 1, unbiased: true, numRuns: RUNS, endOnFailure: true, includeErrorInReport: true },
  );
  expect(accepted).toEqual(new Set(Object.keys(calls)));
});
