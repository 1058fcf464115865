import { expect, onTestFinished, test } from 'vitest';
import { base64, createCa } from '../../test/support/certificates.ts';
import { startProxy } from '../../test/support/proxy.ts';
import { startSimulatedCluster } from '../../test/support/simulated-cluster.ts';
import { ClusterClient, readServerInfo } from './index.ts';

const inDays = (days) => new Date(Math.floor(Date.now() / 1000 + days * 86_400) * 1000);
const soon = inDays(3);
const hosts = ['127.0.0.1'];
const LEAF = { owner: 'server', kind: 'leaf', subject: 'CN=api' };
const pem = (authorities) => authorities.map(({ cert }) => cert).join('');

/** What a client finds on a server whose certificate is from `issuer`, and is followed by `sent`. */
async function earliest({ issuer, sent = [], trusted = [issuer], fault = undefined, ...fields }) {
  const { cert, key } = await issuer.issue({ commonName: 'api', hosts });
  const serverCertificate = { cert: cert + pem(sent), key };
  const cluster = await startSimulatedCluster({ ca: issuer, serverCertificate });
  onTestFinished(cluster.stop);
  cluster.setFault(fault);
  const { server, token } = cluster;
  const client = new ClusterClient(
    { server, token, caData: base64(pem(trusted)), ...fields },
    { allowedCidrs: ['127.0.0.0/8'], ownServices: [] },
  );
  onTestFinished(() => client.close());
  const info = await readServerInfo(client, 30_000);
  return info.reason === 'Healthy' ? info.certificate : info;
}

const root = await createCa();
const oldRoot = await createCa({ commonName: 'old', notAfter: soon });
const oldIntermediate = await root.intermediate({ commonName: 'middle', notAfter: soon });

test('a served intermediate counts', async () => {
  expect(
    await earliest({ issuer: oldIntermediate, sent: [oldIntermediate], trusted: [root] }),
  ).toEqual({ owner: 'server', kind: 'intermediate', subject: 'CN=middle', expires: soon });
});

test('the CA that the chain ends at counts', async () => {
  const issuer = await oldRoot.intermediate();
  expect(await earliest({ issuer, sent: [issuer], trusted: [root, oldRoot] })).toEqual({
    owner: 'server',
    kind: 'ca',
    subject: 'CN=old',
    expires: soon,
  });
});

test('an unused CA does not count, even under the name of the one in use', async () => {
  const issuer = await createCa({ commonName: 'old' });
  expect(await earliest({ issuer: root, trusted: [oldRoot, root] })).toMatchObject(LEAF);
  expect(await earliest({ issuer, trusted: [issuer, oldRoot] })).toMatchObject(LEAF);
});

test('a CA does not count beside a later copy of itself', async () => {
  const trusted = [oldRoot, await oldRoot.reissue(inDays(900))];
  expect(await earliest({ issuer: oldRoot, sent: [oldRoot], trusted })).toMatchObject(LEAF);
});

test('a cross-signed copy of a trusted CA does not count', async () => {
  const sent = [await root.reissue(soon, oldRoot)];
  expect(await earliest({ issuer: root, sent, trusted: [oldRoot, root] })).toMatchObject(LEAF);
});

test('a chain that is not verified does not count', async () => {
  expect(await earliest({ issuer: oldRoot, sent: [oldRoot], insecure: true })).toMatchObject(LEAF);
});

test("the client certificate's chain counts", async () => {
  const { cert, key } = await oldIntermediate.issue({ commonName: 'rollcall' });
  const pair = { certData: base64(cert + oldIntermediate.cert), keyData: base64(key) };
  expect(await earliest({ issuer: root, ...pair })).toMatchObject({
    owner: 'client',
    subject: 'CN=middle',
  });
});

test("an https proxy's certificate counts", async () => {
  const certificate = await root.issue({ commonName: 'proxy', hosts, notAfter: soon });
  const proxy = await startProxy({ kind: 'https', certificate });
  onTestFinished(proxy.stop);
  expect(await earliest({ issuer: root, proxyUrl: proxy.url })).toMatchObject({
    owner: 'proxy',
    kind: 'leaf',
    expires: soon,
  });
});

test('a server that closes each connection is read too', async () => {
  const fault = (_, response) => {
    response.setHeader('connection', 'close');
    return false;
  };
  expect(await earliest({ issuer: oldRoot, fault })).toMatchObject({ expires: soon });
});
