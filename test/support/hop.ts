import { once } from 'node:events';
import net from 'node:net';
import { defer } from './cleanup.ts';

export interface HopShape {
  /** How many connections it takes on each second, over all its routes. 0 leaves them all unanswered. */
  perSecond?: number;
  /** A queued connection uses up its turn even if the client has left, as in a kernel's backlog. */
  excess?: 'queue' | 'reset';
  roundTripMs?: number;
}

/** A TCP forwarder on loopback that stands for a balancer, a NAT gateway or a VPN. */
export async function startHop(initial: HopShape = {}) {
  let shape = initial;
  let nextTurn = 0;
  const listeners: net.Server[] = [];
  const sockets = new Set<net.Socket>();
  const clients = new Set<net.Socket>();

  function track(socket: net.Socket) {
    sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  }

  function forward(from: net.Socket, to: net.Socket) {
    const delayMs = (shape.roundTripMs ?? 0) / 2;
    const later = (step) => (delayMs > 0 ? setTimeout(step, delayMs) : step());
    from.on('data', (chunk) => later(() => to.write(chunk)));
    from.on('close', () => later(() => to.destroySoon()));
  }

  function relay(client: net.Socket, port: number) {
    if (client.destroyed) return;
    const upstream = track(net.connect({ port, host: '127.0.0.1', noDelay: true }));
    clients.add(client.on('close', () => clients.delete(client)));
    forward(client, upstream);
    forward(upstream, client);
  }

  function accept(client: net.Socket, choosePort: () => number) {
    hop.connections += 1;
    track(client);
    const { perSecond, excess = 'queue' } = shape;
    if (perSecond === undefined) return relay(client, choosePort());
    if (perSecond === 0) return;
    const waitMs = Math.max(0, nextTurn - performance.now());
    if (waitMs > 0 && excess === 'reset') return void client.resetAndDestroy();
    nextTurn = performance.now() + waitMs + 1000 / perSecond;
    setTimeout(() => relay(client, choosePort()), waitMs).unref();
  }

  const hop = {
    /** How many connections were ever attempted. */
    connections: 0,

    /** Resolves to a new port that leads to `target`. A function is asked for each connection. */
    async route(target: number | (() => number)): Promise<number> {
      const choosePort = typeof target === 'function' ? target : () => target;
      const listener = net.createServer({ noDelay: true }, (client) => accept(client, choosePort));
      listeners.push(listener);
      await once(listener.listen(0, '127.0.0.1'), 'listening');
      return listener.address().port;
    },

    /** Replaces the shape, for the connections that come after. */
    set(next: HopShape) {
      shape = next;
      nextTurn = 0;
    },

    /** Tells nobody, and resets each connection that is open now when its client next uses it. */
    forgetConnections() {
      for (const client of clients)
        client.removeAllListeners('data').once('data', () => client.resetAndDestroy());
    },

    dropConnections() {
      for (const socket of sockets) socket.destroy();
    },
  };

  defer(() => {
    for (const listener of listeners) listener.close();
    hop.dropConnections();
  });
  return hop;
}
