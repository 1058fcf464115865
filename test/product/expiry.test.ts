import { text } from 'node:stream/consumers';
import { UnsecuredJWT } from 'jose';
import { beforeAll, expect, test } from 'vitest';
import { base64, createCa } from '../support/certificates.ts';
import {
  conditionOf,
  enrol,
  eventsOf,
  moreRounds,
  problem,
  reasonsOf,
  register,
  simulate,
  untilReason,
} from '../support/fleet.ts';
import { startRollcall } from '../support/rollcall.ts';

const DAY = 86_400;
const inSeconds = (seconds) => new Date((Math.floor(Date.now() / 1000) + seconds) * 1000);

let issued = 0;
const jwt = (age, left) =>
  new UnsecuredJWT({
    sub: 'system:serviceaccount:kube-system:rollcall',
    jti: String(++issued),
    iat: inSeconds(-age) / 1000,
    exp: left && inSeconds(left) / 1000,
  }).encode() + 'c2lnbmVk';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall({
    env: { ROLLCALL_INVENTORY_INTERVAL: '1h', ROLLCALL_PROBE_INTERVAL: '500ms' },
  });
  // The first registration loads the Kubernetes client, which would eat into a short life.
  await enrol(rollcall, 'first');
});

const freshness = (name) => conditionOf(rollcall, name, 'CredentialFresh');
const until = (name, reason) => untilReason(rollcall, name, reason, 'CredentialFresh');
const generation = async (name) =>
  (await rollcall.api('GET', `/v1/clusters/${name}`)).body.credential.generation;

/** Answers TokenRequest with `issue`, and takes every token that it has issued. */
function answerTokenRequests(cluster, issue, { date = undefined, refusal = 403 } = {}) {
  const valid = new Set([cluster.token]);
  cluster.setFault((request, response) => {
    if (date) response.setHeader('date', date().toUTCString());
    const token = request.headers.authorization.slice('Bearer '.length);
    if (valid.has(token)) cluster.setToken(token);
    if (request.method !== 'POST') return false;
    void text(request).then(async () => {
      const next = await issue();
      valid.add(next);
      response.writeHead(next ? 201 : refusal, { 'content-type': 'application/json' });
      response.end(
        JSON.stringify(
          next
            ? {
                kind: 'TokenRequest',
                spec: { audiences: [] },
                status: { token: next, expirationTimestamp: inSeconds(DAY) },
              }
            : {},
        ),
      );
    });
  });
}

test('a JWT turns from valid to expiring as time passes, and a rotation clears that at once', async () => {
  const cluster = await enrol(rollcall, 'jwt', {}, { token: jwt(0, 14 * DAY + 8) });
  await until('jwt', 'CredentialExpiring');
  cluster.setToken(jwt(0, undefined));
  await register(rollcall, 'jwt', cluster);
  expect(await reasonsOf(rollcall, 'jwt', 'CredentialFresh')).toEqual([
    'CredentialValid',
    'CredentialExpiring',
    'CredentialValid',
  ]);
});

test('a stated expiry passes, and goes with its token', async () => {
  const cluster = await enrol(rollcall, 'opaque');
  await rollcall.api('PATCH', '/v1/clusters/opaque', { credentialExpires: inSeconds(5) });
  await until('opaque', 'CredentialExpired');
  cluster.setToken('the-next-token');
  expect((await register(rollcall, 'opaque', cluster)).body.credentialExpires).toBeNull();
  expect(await reasonsOf(rollcall, 'opaque', 'CredentialFresh')).toEqual([
    'ExpiryUnknown',
    'CredentialExpiring',
    'CredentialExpired',
    'ExpiryUnknown',
  ]);
});

test("a client certificate's expiry is read from it", async () => {
  const { ca, server, caData } = await simulate();
  const notAfter = inSeconds(3 * DAY);
  const { cert, key } = await ca.issue({ commonName: 'rollcall', notAfter });
  const credential = { server, caData, certData: base64(cert), keyData: base64(key) };
  const { body } = await rollcall.api('POST', '/v1/clusters', { name: 'cert', static: credential });
  expect(body.credential).toMatchObject({ kind: 'certificate', expires: notAfter.toISOString() });
  expect(await freshness('cert')).toMatchObject({ status: 'False', reason: 'CredentialExpiring' });
});

test("the API server's own certificate is watched too", async () => {
  const ca = await createCa();
  const serverCertificate = await ca.issue({
    commonName: 'old',
    hosts: ['127.0.0.1'],
    notAfter: inSeconds(DAY),
  });
  await enrol(rollcall, 'server', {}, { ca, serverCertificate });
  expect(await freshness('server')).toMatchObject({
    status: 'False',
    reason: 'ServerCertificateExpiring',
  });
});

test('a CA that is about to expire is named, until a rotation brings its successor', async () => {
  const ca = await createCa({ commonName: 'old-root', notAfter: inSeconds(3 * DAY) });
  const { server, token } = await enrol(
    rollcall,
    'ca',
    {},
    { ca, serverCertificate: undefined, token: jwt(0, undefined) },
  );
  expect(await freshness('ca')).toMatchObject({
    reason: 'ServerCertificateExpiring',
    message: expect.stringContaining('CA certificate "CN=old-root"'),
  });
  const caData = base64(ca.cert + (await ca.reissue(inSeconds(100 * DAY))).cert);
  await rollcall.api('POST', '/v1/clusters', { name: 'ca', static: { server, token, caData } });
  expect(await freshness('ca')).toMatchObject({ reason: 'CredentialValid' });
});

test('renew is refused for a token that cannot be renewed', async () => {
  const reply = await register(rollcall, 'no-renewal', await simulate(), { renew: true });
  expect(reply).toMatchObject(problem(400, 'invalid_request', 'service account'));
  expect((await rollcall.api('GET', '/v1/clusters/no-renewal')).status).toBe(404);
});

test('a token is renewed at half its life, and sending the first one again undoes nothing', async () => {
  const cluster = await simulate({ token: jwt(600, 604) });
  const kubeconfig = cluster.kubeconfig();
  answerTokenRequests(cluster, () => jwt(0, DAY));
  await register(rollcall, 'renewed', cluster, { renew: true });
  await expect.poll(() => generation('renewed')).toBe(2);
  expect(await eventsOf(rollcall, 'cluster=renewed&type=ClusterRotated')).toMatchObject([
    { actor: 'system:prober' },
  ]);

  await register(rollcall, 'renewed', cluster, { kubeconfig });
  expect(await generation('renewed')).toBe(2);
  expect(await reasonsOf(rollcall, 'renewed', 'CredentialFresh')).toEqual(['CredentialValid']);
});

test('a renewal that fails is shown and retried', async () => {
  const cluster = await simulate({ token: jwt(900, 600) });
  let allowed = false;
  answerTokenRequests(cluster, () => allowed && jwt(0, DAY));
  await register(rollcall, 'retried', cluster, { renew: true });
  expect((await until('retried', 'RenewalFailed')).message).toContain('403');
  allowed = true;
  await until('retried', 'CredentialValid');
  expect(await generation('retried')).toBe(2);
});

test('a renewal that meets a short outage is retried, and alerts nobody', async () => {
  const cluster = await simulate({ token: jwt(900, 600) });
  let attempts = 0;
  answerTokenRequests(cluster, () => ++attempts > 3 && jwt(0, DAY), { refusal: 503 });
  await register(rollcall, 'patient', cluster, { renew: true });
  await expect.poll(() => generation('patient')).toBe(2);
  expect(await reasonsOf(rollcall, 'patient', 'CredentialFresh')).toEqual(['CredentialValid']);
});

test.for([
  { name: 'behind', ahead: -2400, dated: true },
  { name: 'ahead', ahead: 2400, dated: true },
  { name: 'far-behind', ahead: -7200, dated: true },
  { name: 'far-behind-a-proxy', ahead: -7200, dated: false },
])(
  'a cluster whose clock is $name has one rotation, at half life',
  async ({ name, ahead, dated }) => {
    const cluster = await simulate({ token: jwt(1797 - ahead, 1803 + ahead) });
    const date = dated ? () => inSeconds(ahead) : undefined;
    answerTokenRequests(cluster, () => jwt(-ahead, 3600 + ahead), { date });
    await register(rollcall, name, cluster, { renew: true });
    await expect.poll(() => generation(name)).toBeGreaterThan(1);
    await moreRounds(rollcall, name, 5);

    const { credential } = (await rollcall.api('GET', `/v1/clusters/${name}`)).body;
    const [rotated, expires] = [credential.rotated, credential.expires].map(Date.parse);
    expect(credential.generation).toBe(2);
    expect((expires - rotated) / 60_000).toBeCloseTo(60, 0);
    expect(await reasonsOf(rollcall, name, 'CredentialFresh')).toEqual(['CredentialValid']);
  },
);

test("a new token is dated by Rollcall's clock from its registration on", async () => {
  const cluster = await simulate({ token: jwt(2400, 1200) });
  answerTokenRequests(cluster, () => jwt(2400, 1200), { date: () => inSeconds(-2400) });
  const { body } = await register(rollcall, 'dated', cluster, { renew: true });
  expect((Date.parse(body.credential.expires) - Date.now()) / 60_000).toBeCloseTo(60, 0);
  await moreRounds(rollcall, 'dated', 5);
  expect(await generation('dated')).toBe(1);
});

test('a renewal never overwrites a newer rotation', async () => {
  const cluster = await simulate({ token: jwt(900, 600) });
  const renewal = jwt(0, DAY);
  let answer;
  answerTokenRequests(cluster, () => new Promise((resolve) => (answer = resolve)));
  await register(rollcall, 'raced', cluster, { renew: true, probe: { timeout: '1m' } });
  await expect.poll(() => answer).toBeDefined();

  const replacement = await simulate({ identity: cluster.identity, token: jwt(0, 2 * DAY) });
  const { body } = await register(rollcall, 'raced', replacement);
  answer(renewal);
  await expect.poll(() => cluster.requests.at(-1).authorization).toBe(`Bearer ${renewal}`);
  await expect.poll(() => cluster.openConnections).toBe(0);
  await moreRounds(rollcall, 'raced', 2);
  expect((await rollcall.api('GET', '/v1/clusters/raced')).body.credential).toEqual(
    body.credential,
  );
});
