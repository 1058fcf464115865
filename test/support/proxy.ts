import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';

function httpProxy(server, login, relay) {
  return server.on('connect', (request, socket) => {
    const expected = login && `Basic ${btoa(`${login.user}:${login.password}`)}`;
    if (login && request.headers['proxy-authorization'] !== expected) {
      return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    }
    const [, host, port] = /^(.*):(\d+)$/.exec(request.url);
    relay(
      socket,
      host,
      Number(port),
      'HTTP/1.1 200 OK\r\n\r\n',
      'HTTP/1.1 502 Bad Gateway\r\n\r\n',
    );
  });
}

/** RFC 1928 and 1929, for targets given by name or by IPv4 address. */
function socksProxy(login, relay) {
  const reply = (code) => Buffer.from([5, code, 0, 1, 0, 0, 0, 0, 0, 0]);
  const withLength = (text) => Buffer.from([text.length, ...Buffer.from(text)]);

  async function negotiate(socket) {
    const read = async () => (await once(socket, 'data'))[0];
    await read();
    socket.write(Buffer.from([5, login ? 2 : 0]));
    if (login) {
      const expected = Buffer.concat([withLength(login.user), withLength(login.password)]);
      if (!(await read()).subarray(1).equals(expected)) return socket.end(Buffer.from([1, 1]));
      socket.write(Buffer.from([1, 0]));
    }
    const request = await read();
    const host =
      request[3] === 3 ? request.subarray(5, -2).toString() : request.subarray(4, 8).join('.');
    relay(socket, host, request.readUInt16BE(request.length - 2), reply(0), reply(5));
  }
  return net.createServer((socket) => negotiate(socket).catch(() => socket.destroy()));
}

/**
 * A forward proxy on loopback. `kind` is http, https (with `certificate`) or socks5, and `login`
 * is `{user, password}`. Whatever host is asked for, it connects to that port on 127.0.0.1.
 */
export async function startProxy({ kind = 'http', certificate, login } = {}) {
  const targets = [];
  const sockets = new Set();

  function track(socket) {
    sockets.add(socket);
    return socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket));
  }
  function relay(client, host, port, opened, failed) {
    targets.push(`${host}:${port}`);
    const upstream = track(net.connect(port, '127.0.0.1'));
    upstream.on('close', () => client.end());
    client.on('close', () => upstream.destroy());
    once(upstream, 'connect').then(
      () => {
        client.write(opened);
        client.pipe(upstream).pipe(client);
      },
      () => client.end(failed),
    );
  }

  const server =
    kind === 'socks5'
      ? socksProxy(login, relay)
      : httpProxy(
          kind === 'https' ? https.createServer(certificate) : http.createServer(),
          login,
          relay,
        );
  await once(server.on('connection', track).listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const userInfo = login ? `${login.user}:${encodeURIComponent(login.password)}@` : '';

  return {
    url: `${kind}://${userInfo}127.0.0.1:${port}`,
    port,
    /** Each `host:port` that a tunnel was asked for. */
    targets,
    async stop() {
      const closed = once(server.close(), 'close');
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}
