import { IncomingMessage, ServerResponse } from 'node:http';
import { HOP_PATH } from '#registry/agents';
import { AGENT_PATH } from '#tunnel';
import { isForGateway } from './gateway/gateway.ts';

/** The upgrades that a request's path takes. */
function upgradesFor(request: IncomingMessage): RegExp | undefined {
  if (isForGateway(request)) return /^(websocket|spdy\/)/i;
  if (request.url === AGENT_PATH) return /^websocket$/i;
  return request.url?.startsWith(HOP_PATH) ? /^tls\//i : undefined;
}

/**
 * A request that counts as an upgrade only where Rollcall takes one. Node reads `upgrade` to decide
 * whether to hand over the socket, and any other upgrade, such as the h2c that Java's client offers,
 * must stay an ordinary request.
 */
export class UpgradableRequest extends IncomingMessage {
  declare offered?: boolean;

  get upgrade(): boolean {
    return Boolean(this.offered && upgradesFor(this)?.test(this.headers.upgrade ?? ''));
  }

  set upgrade(offered: boolean) {
    this.offered = offered;
  }
}

/** A response on the socket of an upgrade, for the answers that are not a 101. */
export function responseTo(request: IncomingMessage, head: Buffer): ServerResponse {
  const { socket } = request;
  const response = new ServerResponse(request);
  socket.on('error', () => socket.destroy()).unshift(head);
  socket.on('drain', () => response.emit('drain'));
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  return response.on('finish', () => socket.destroySoon());
}
