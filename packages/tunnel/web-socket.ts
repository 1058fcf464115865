import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { WebSocket, WebSocketServer } from 'ws';
import { MAX_FRAME_BYTES } from './frames.ts';

/** The WebSocket subprotocol, which names the version of frames.ts and of the agent's headers. */
export const PROTOCOL = 'rollcall-tunnel.v1';

const MAX_REFUSAL_BYTES = 4096;
const options = { maxPayload: MAX_FRAME_BYTES, perMessageDeflate: false };

/**
 * A mask of zeros, which spares both ends a pass over every byte. Masks protect caches on a
 * plain-text path from scripts in browsers, and a tunnel leaves its machine only inside TLS.
 */
const generateMask = (mask: Buffer): void => void mask.fill(0);

/** The server has answered the handshake with another status than 101. */
export class UpgradeRefused extends Error {
  override readonly name = 'UpgradeRefused';
  readonly status: number;
  /** The start of the answer. It is untrusted. */
  readonly body: string;

  constructor(status: number, body: string) {
    super(`The server answered ${status}`);
    this.status = status;
    this.body = body;
  }
}

async function refusalIn(response: IncomingMessage): Promise<UpgradeRefused> {
  let body = '';
  for await (const chunk of response.setEncoding('utf8')) {
    if ((body += String(chunk)).length > MAX_REFUSAL_BYTES) break;
  }
  return new UpgradeRefused(response.statusCode ?? 0, body);
}

/**
 * Opens a WebSocket on a connection, and follows no redirect. It is paused until a Tunnel has it.
 * @throws UpgradeRefused, or the connection's error. The connection is then destroyed.
 */
export function requestWebSocket(
  connection: Socket,
  url: URL,
  headers: Record<string, string>,
  signal: AbortSignal,
): Promise<WebSocket> {
  const abort = (): void => void connection.destroy(signal.reason as Error);
  signal.addEventListener('abort', abort);
  return new Promise<WebSocket>((resolve, reject) => {
    const createConnection = () => connection;
    const socket = new WebSocket(url, PROTOCOL, {
      ...options,
      headers,
      createConnection,
      generateMask,
    });
    socket
      .on('error', reject)
      .on('unexpected-response', (_, response) => void refusalIn(response).then(reject, reject))
      .on('open', () => {
        socket.pause();
        resolve(socket);
      });
  })
    .catch((error: unknown) => {
      connection.destroy();
      throw error;
    })
    .finally(() => signal.removeEventListener('abort', abort));
}

export const offersProtocol = ({ headers }: IncomingMessage): boolean =>
  (headers['sec-websocket-protocol'] ?? '').split(',').some((name) => name.trim() === PROTOCOL);

const server = new WebSocketServer({
  ...options,
  noServer: true,
  clientTracking: false,
  handleProtocols: () => PROTOCOL,
});

/** Completes a handshake. Undefined if the client has left, or was answered 400 for a malformed one. */
export function acceptWebSocket(request: IncomingMessage): WebSocket | undefined {
  let accepted: WebSocket | undefined;
  // With no verifyClient, ws calls back before it returns, or not at all.
  server.handleUpgrade(request, request.socket, Buffer.alloc(0), (socket) => (accepted = socket));
  return accepted;
}
