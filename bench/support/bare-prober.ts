// The floor: the bytes of one request on a kept TLS connection, with nothing parsed or recorded.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';

const [{ clusters, token, intervalMs }] = await once(process, 'message');
const request = Buffer.from(
  `GET /readyz HTTP/1.1\r\nhost: cluster\r\nauthorization: Bearer ${token}\r\n\r\n`,
);
const sockets = [];
for (const { server, caCert } of clusters) {
  const { hostname, port } = new URL(server);
  const socket = tls.connect({ host: hostname, port: Number(port), ca: caCert });
  await once(socket.resume(), 'secureConnect');
  sockets.push(socket);
}

// All at once, since each time that a process wakes costs as much as many requests.
for (let due = performance.now(); ; await sleep((due += intervalMs) - performance.now()))
  for (const socket of sockets) socket.write(request);
