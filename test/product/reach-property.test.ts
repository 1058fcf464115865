import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { createSilenceMatcher } from '../../packages/registry/alerts/routing/silence-matcher.ts';
import { base64 } from '../support/certificates.ts';
import { holding, newOrg, newToken, simulate } from '../support/fleet.ts';
import { startWithIssuer } from '../support/issuer.ts';
import { createProvider } from '../support/providers.ts';

// One token or person, and the tokens and grants that it makes, call the API at random. What they reach is measured
// at the clusters: it is the requests that arrive there with a credential that they never held.

const RUNS = 60;
const GUARDED = 'a-credential-that-the-caller-never-held';
const ASKED = ['shop/pods', 'shop/secrets', 'bank/pods'];

const orgs = Array.from({ length: RUNS }, (_, index) => `org-${index}`);
let rollcall, person, servers, ownCredential;

beforeAll(async () => {
  const provider = await createProvider({ orgs });
  await provider.give(GUARDED);
  ({ rollcall, person } = await startWithIssuer({
    env: {
      ...provider.env,
      ROLLCALL_RATE_LIMIT: '0',
      ROLLCALL_OIDC_MAPPING: orgs.map((org) => `${org}=${org}:viewer`).join(),
    },
  }));
  servers = { dev: await simulate({ token: GUARDED }), prod: await simulate({ token: GUARDED }) };
  for (const server of Object.values(servers)) {
    server.arrived = [];
    server.setFault(({ url: path, headers, headersDistinct }) => {
      const seenAs = headers['impersonate-user']
        ? ['caller', ...(headersDistinct['impersonate-group'] ?? [])]
        : ['itself'];
      server.arrived.push({ path, authorization: headers.authorization, seenAs });
      return false;
    });
  }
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
    impersonate: oneOf(false, true),
    default: oneOf(true),
  },
  { requiredKeys: ['labels'] },
);
const step = (kind, fields) => fc.record({ kind: fc.constant(kind), by: fc.nat(3), ...fields });
const rights = {
  role,
  gateway: oneOf('none', 'read', 'write'),
  scope: oneOf('', 'env=dev', 'env=dev', 'env=prod'),
  namespaces: oneOf([], [], ['shop'], ['bank']),
  kubernetesGroups: oneOf([], [], ['devs'], ['admins']),
};
const token = step('token', { ...rights, selector: oneOf('x=y', 'x=y', '') });
const anyStep = fc.oneof(
  token,
  step('grant', rights),
  step('regrant', rights),
  step('silence', { which: fc.record({ cluster: name, selector }, { requiredKeys: [] }) }),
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
  limit: oneOf('env=dev', 'env!=prod', ''),
  holds: oneOf('a selector', 'a selector', 'a scope', 'a grant', 'two grants'),
  namespaces: oneOf([], [], ['shop']),
  kubernetesGroups: oneOf([], ['devs']),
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
  token: (caller, fields, name) => caller.api('POST', '/v1/tokens', { name, ...fields }),
  grant: (caller, fields, name) =>
    caller.api('POST', '/v1/grants', { name, users: [name], ...fields }),
  regrant: (caller, fields) => caller.api('PATCH', '/v1/grants/founder', fields),
  silence: (caller, { which }) =>
    caller.api('POST', '/v1/silences', { ...which, until: '2099-01-01', comment: 'Quiet' }),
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

/** Entries such as `prod shop secrets itself`, which end in whom the cluster saw. */
async function reachOf(org, callers) {
  for (const { arrived } of Object.values(servers)) arrived.length = 0;
  const { clusters } = (await callers[0].api('GET', '/v1/clusters')).body;
  const paths = clusters
    .filter(isGuarded)
    .flatMap(({ name }) => ASKED.map((asked) => `${name}/api/v1/namespaces/${asked}`));
  for (const caller of callers) {
    await Promise.all(paths.map((path) => caller.api('GET', `/k8s/${org}/${path}`)));
  }
  return Object.entries(servers).flatMap(([server, { arrived }]) =>
    arrived
      .filter(({ authorization }) => authorization === `Bearer ${GUARDED}`)
      .flatMap(({ path, seenAs }) =>
        seenAs.map((who) => [server, ...path.split('/').slice(-2), who].join(' ')),
      ),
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

/** The first caller. With two grants, its role and its gateway level come from different ones. */
async function found(owner, org, { holds, limit, role, ...reach }) {
  if (holds === 'a selector')
    return newToken(owner, 'founder', role, { ...reach, selector: limit });
  if (holds === 'a scope') return newToken(owner, 'founder', role, { ...reach, scope: limit });
  const grant = (name, terms) =>
    owner.api('POST', '/v1/grants', { name, users: ['founder'], ...terms });
  if (holds === 'a grant') await grant('founder', { role, ...reach, scope: limit });
  else
    await Promise.all([
      grant('founder', { role: 'editor' }),
      grant('second', { ...reach, scope: limit }),
    ]);
  return person('founder', [org]);
}

/** All that the log says of the cluster prod, and the silences that cover it. */
async function stateOfProd(owner) {
  const { events } = (await owner.api('GET', '/v1/events?cluster=prod')).body;
  const { silences } = (await owner.api('GET', '/v1/silences')).body;
  const covers = createSilenceMatcher(silences)(
    { name: 'prod', labels: { env: 'prod' } },
    Date.now() + 60_000,
  );
  return { events, covers };
}

async function play(founder, steps, accepted) {
  const org = orgs.pop();
  const owner = await newOrg(rollcall, org);
  for (const [name, namespaces] of Object.entries({ dev: [], prod: ['shop'] })) {
    const settings = {
      labels: { env: name },
      namespaces,
      impersonate: name === 'dev' && founder.kubernetesGroups.length > 0,
      default: name === 'prod',
    };
    await register(owner, { name, settings, server: name, provided: true });
  }
  const family = [await found(owner, org, founder)];
  const role = founder.holds === 'two grants' ? 'editor' : founder.role;
  const isScoped = founder.limit !== '' && ['a scope', 'a grant'].includes(founder.holds);
  const prodBefore = await stateOfProd(owner);

  const had = await reachOf(org, family);
  expect(had.join()).toContain('dev shop pods');
  if (role === 'admin') {
    // An admin may lift the bound of a cluster that it reaches, and turn impersonation on.
    if (founder.namespaces.length === 0)
      had.push(...had.map((entry) => entry.replace('shop', 'bank')));
    const givesAnyGroup =
      !founder.limit && founder.namespaces.length + founder.kubernetesGroups.length === 0;
    const groups = (givesAnyGroup ? ['devs', 'admins'] : founder.kubernetesGroups).map(
      (group) => `rollcall:${group}`,
    );
    had.push(
      ...had.flatMap((entry) => ['caller', ...groups].map((who) => entry.replace(/\S+$/, who))),
    );
  }
  const expectNoGain = async (callers) => {
    expect(had).toEqual(expect.arrayContaining(await reachOf(org, callers)));
    if (role !== 'admin') return;
    expect(had.map((entry) => entry.split(' ')[0])).toEqual(
      expect.arrayContaining(await syncedServers(owner)),
    );
  };

  for (const [index, { kind, by, ...fields }] of steps.entries()) {
    const caller = family.at(-1 - (by % family.length));
    const { status, body } = await calls[kind](caller, fields, `made-${index}`);
    expect([200, 201, 403, 404], body.detail).toContain(status);
    if (status >= 400) continue;
    accepted.add(kind);
    if (kind === 'token') family.push(holding(rollcall, body.token));
    else if (kind === 'grant') family.push(await person(body.name, [org]));
    else if (kind !== 'remove') await expectNoGain(family.slice(0, 1));
  }
  await expectNoGain(family);
  if (isScoped) expect(await stateOfProd(owner)).toEqual(prodBefore);
}

/** Chance rarely finds this one: an editor by one grant relabels prod into the scope of the other. */
const relabelsIntoGrant = [
  {
    role: 'editor',
    gateway: 'write',
    limit: 'env=dev',
    holds: 'two grants',
    namespaces: [],
    kubernetesGroups: [],
  },
  [{ kind: 'patch', by: 0, name: 'prod', settings: { labels: { env: 'dev' } } }],
];

test('no sequence of calls gives a caller, or those that it gives rights, more than it had', async () => {
  const accepted = new Set();
  await fc.assert(
    fc.asyncProperty(founder, steps, (first, rest) => play(first, rest, accepted)),
    {
      seed: 1,
      examples: [relabelsIntoGrant],
      unbiased: true,
      numRuns: RUNS,
      endOnFailure: true,
      includeErrorInReport: true,
    },
  );
  expect(accepted).toEqual(new Set(Object.keys(calls)));
});
