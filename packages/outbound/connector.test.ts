import dns from 'node:dns';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import tls from 'node:tls';
import { Agent, request } from 'undici';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createCa } from '../../test/support/certificates.ts';
import { startProxy } from '../../test/support/proxy.ts';
import { startSimulatedCluster } from '../../test/support/simulated-cluster.ts';
import { AddressNotAllowed, createConnector, HandshakeFailed, ProxyRefused } from './index.ts';

const loopback = { allowedCidrs: ['127.0.0.0/8', '::1'], ownServices: [] };
const ca = await createCa();
const named = await ca.issue({ commonName: 'api', hosts: ['api.test'] });

afterEach(() => vi.restoreAllMocks());

async function started(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

const startNamed = (options) =>
  started(startSimulatedCluster({ ca, serverCertificate: named, ...options }));

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

async function get(url, options = {}, policy = loopback) {
  const dispatcher = new Agent({ connect: createConnector(policy, { ca: ca.cert, ...options }) });
  try {
    return await (await request(`${url}/readyz`, { dispatcher })).body.text();
  } finally {
    await dispatcher.destroy();
  }
}

const resolveTo = (...addresses) =>
  vi.spyOn(dns.promises, 'lookup').mockResolvedValue(addresses.map((address) => ({ address })));

describe('the policy', () => {
  test.each(['127.0.0.1', 'localhost', '[::ffff:127.0.0.1]', '2130706433'])(
    'refuses %s before any connection, and names the setting',
    async (host) => {
      const cluster = await startNamed();
      const policy = { allowedCidrs: [], ownServices: [] };
      const error = await get(`https://${host}:${cluster.port}`, {}, policy).catch((e) => e);
      expect(error).toBeInstanceOf(AddressNotAllowed);
      expect(error.message).toMatch(/reachable from the registry.*ROLLCALL_ALLOWED_CIDRS/);
      expect(cluster.connections).toBe(0);
    },
  );

  test.each(['0.0.0.0', '::', 'localhost'])(
    'refuses only the port of a service on %s',
    async (host) => {
      const [own, other] = [await started(startSimulatedCluster({ ca })), await startNamed()];
      const policy = { ...loopback, ownServices: [{ host, port: own.port }] };
      await expect(get(own.server, {}, policy)).rejects.toThrow(/own services/);
      expect(own.connections).toBe(0);
      expect(await get(other.server, { servername: 'api.test' }, policy)).toBe('ok');
    },
  );

  test('dials only the allowed addresses of one lookup', async () => {
    const allowed = await startNamed();
    const refused = await startSimulatedCluster({ ca, host: '127.0.0.2', port: allowed.port });
    onTestFinished(refused.stop);
    const lookup = resolveTo('127.0.0.2', '127.0.0.1');
    const policy = { allowedCidrs: ['127.0.0.1'], ownServices: [] };
    expect(await get(`https://api.test:${allowed.port}`, {}, policy)).toBe('ok');
    expect(lookup).toHaveBeenCalledTimes(1);
    expect(refused.connections).toBe(0);
  });

  test('applies to plain http', async () => {
    const url = `http://127.0.0.1:${await listening(http.createServer((_, r) => r.end('hi')))}`;
    expect(await get(url)).toBe('hi');
    await expect(get(url, {}, { ...loopback, allowedCidrs: [] })).rejects.toThrow(
      AddressNotAllowed,
    );
  });
});

describe('dialling', () => {
  test.each([
    ['::1', '127.0.0.1'],
    ['127.0.0.1', '::1'],
  ])('reaches a name with %s and %s of which only IPv4 answers', async (...addresses) => {
    const cluster = await startNamed();
    resolveTo(...addresses);
    expect(await get(`https://api.test:${cluster.port}`)).toBe('ok');
  });

  test('moves on from an address that is silent, and closes that attempt', async () => {
    const cluster = await startNamed();
    const silent = new net.Socket();
    resolveTo('::1', '127.0.0.1');
    vi.spyOn(net, 'connect').mockReturnValueOnce(silent);
    expect(await get(`https://api.test:${cluster.port}`)).toBe('ok');
    expect(silent.destroyed).toBe(true);
  });

  test('builds no TLS context for a server that refuses', async () => {
    const cluster = await startNamed();
    await cluster.stop();
    const createContext = vi.spyOn(tls, 'createSecureContext');
    await expect(get(cluster.server)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
    expect(createContext).not.toHaveBeenCalled();
  });

  test.each(['', 'http', 'https', 'socks5'])(
    'an abort ends a dial to a silent server or "%s" proxy, and closes the socket',
    async (scheme) => {
      const server = net.createServer();
      const address = `127.0.0.1:${await listening(server)}`;
      const abort = new AbortController();
      const proxyUrl = scheme ? `${scheme}://${address}` : undefined;
      const reply = get(`https://${address}`, { signal: abort.signal, proxyUrl }).catch((e) => e);
      const [socket] = await once(server, 'connection');
      await once(socket, 'data');
      abort.abort(new Error('enough'));
      await once(socket, 'close');
      expect((await reply).message).toBe('enough');
    },
  );

  test('a dial has a time limit of its own', async () => {
    const port = await listening(net.createServer((socket) => socket.resume()));
    const reply = get(`https://127.0.0.1:${port}`, { timeoutMs: 50 });
    await expect(reply).rejects.toMatchObject({ code: 'ETIMEDOUT' });
  });

  test('slow names share a lookup each, and hold up no other name', async () => {
    const cluster = await startNamed();
    const releases = [];
    onTestFinished(() => releases.forEach((release) => release([])));
    const lookup = vi
      .spyOn(dns.promises, 'lookup')
      .mockImplementation(() => new Promise((resolve) => releases.push(resolve)));
    vi.spyOn(dns.promises, 'resolve6').mockRejectedValue(new Error('ENODATA'));
    vi.spyOn(dns.promises, 'resolve4').mockResolvedValue(['127.0.0.1']);

    for (const name of ['slow-1.test', 'slow-2.test', 'slow-1.test']) {
      const reply = get(`https://${name}`, { timeoutMs: 10 });
      await expect(reply).rejects.toMatchObject({ code: 'EAI_AGAIN' });
    }
    expect(lookup).toHaveBeenCalledTimes(2);
    expect(await get(`https://api.test:${cluster.port}`)).toBe('ok');
  });
});

describe('TLS', () => {
  test('a server name is sent as SNI and verified, and no session is resumed', async () => {
    const seen = [];
    const server = tls.createServer(named, (socket) => {
      seen.push([socket.servername, socket.isSessionReused()]);
      socket.once('data', () => socket.end('HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nok'));
    });
    const url = `https://127.0.0.1:${await listening(server)}`;
    const connect = createConnector(loopback, { ca: ca.cert, servername: 'api.test' });
    const dispatcher = new Agent({ connect });
    for (let i = 0; i < 2; i++) await (await request(url, { dispatcher })).body.text();
    expect(seen).toEqual(Array(2).fill(['api.test', false]));
    await expect(get(url)).rejects.toThrow(HandshakeFailed);
    await expect(get(url, { servername: 'other.test' })).rejects.toThrow(HandshakeFailed);
  });

  test('an unknown authority is refused unless verification is off', async () => {
    const cluster = await started(startSimulatedCluster());
    await expect(get(cluster.server)).rejects.toThrow(HandshakeFailed);
    await expect(get(cluster.server, { ca: undefined })).rejects.toThrow(HandshakeFailed);
    expect(await get(cluster.server, { ca: undefined, insecure: true })).toBe('ok');
  });
});

describe.each(['http', 'https', 'socks5'])('a %s proxy', (kind) => {
  const login = { user: 'ops', password: 'p@ss:w/rd%' };
  const certificate = ca.issue({ commonName: 'proxy', hosts: ['127.0.0.1'] });
  const start = async () => started(startProxy({ kind, login, certificate: await certificate }));

  test("resolves the cluster's name, which the certificate is checked against", async () => {
    const [proxy, cluster] = [await start(), await startNamed()];
    const lookup = resolveTo();
    const options = { proxyUrl: proxy.url };
    expect(await get(`https://api.test:${cluster.port}`, options)).toBe('ok');
    expect(proxy.targets).toEqual([`api.test:${cluster.port}`]);
    expect(lookup).not.toHaveBeenCalled();

    const impostor = await startNamed({ serverCertificate: await certificate });
    await expect(get(`https://api.test:${impostor.port}`, options)).rejects.toThrow(
      HandshakeFailed,
    );
  });

  test('is judged by the policy', async () => {
    const proxy = await start();
    const policy = { allowedCidrs: [], ownServices: [] };
    const reply = get('https://api.test', { proxyUrl: proxy.url }, policy);
    await expect(reply).rejects.toThrow(AddressNotAllowed);
  });

  test('that refuses the password or finds no server is named as the cause', async () => {
    const [proxy, cluster] = [await start(), await startNamed()];
    const url = `https://api.test:${cluster.port}`;
    const proxyUrl = `${kind}://ops:wrong@127.0.0.1:${proxy.port}`;
    await expect(get(url, { proxyUrl })).rejects.toThrow(ProxyRefused);
    await cluster.stop();
    await expect(get(url, { proxyUrl: proxy.url })).rejects.toThrow(ProxyRefused);
  });
});

test('an https proxy from an unknown authority is asked for no tunnel', async () => {
  const certificate = await (await createCa()).issue({ commonName: 'p', hosts: ['127.0.0.1'] });
  const [proxy, cluster] = [
    await started(startProxy({ kind: 'https', certificate })),
    await startNamed(),
  ];
  const reply = get(`https://api.test:${cluster.port}`, { proxyUrl: proxy.url });
  await expect(reply).rejects.toThrow(HandshakeFailed);
  expect(proxy.targets).toEqual([]);
});
