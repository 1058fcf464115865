import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { defer } from './cleanup.ts';
import { freePort } from './processes.ts';

/** A port that a failover moves: new connections go to `target`, and open ones stay where they are. */
export async function startFloatingAddress(target: number) {
  const address = { port: await freePort(), target };
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: address.target, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => (sockets.delete(from), to.destroy()));
      from.pipe(to);
    }
  });
  await once(server.listen(address.port, '127.0.0.1'), 'listening');
  defer(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return address;
}
