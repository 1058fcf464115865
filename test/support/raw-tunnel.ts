// The tunnel's wire format, written out again so that a change to it fails a test.
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { WebSocket } from 'ws';
import { defer } from './cleanup.ts';

export const V1 = 'rollcall-tunnel.v1';
export const [HEARTBEAT, OPEN, DIALLING, READY, DATA, CREDIT, END, RESET] = Array(8).keys();

export function frame(type: number, id: number, payload: string | Buffer = '') {
  const head = Buffer.alloc(5, type);
  head.writeUInt32BE(id, 1);
  return Buffer.concat([head, Buffer.from(payload)]);
}

/** Connects as an agent, and gives the socket, or else the refusal's status and problem. */
export async function connectRaw(
  url: string,
  token: string,
  { identity, protocols = [V1], headers } = {},
) {
  const socket = new WebSocket(`${url}/agent`, protocols, {
    headers: {
      authorization: `Bearer ${token}`,
      'rollcall-agent-version': '0.2.0',
      ...(identity && { 'rollcall-identity': identity }),
      ...headers,
    },
  });
  defer(() => socket.terminate());
  const closed = new Promise((resolve) => socket.on('close', (_, why) => resolve(String(why))));
  socket.on('error', () => {});
  const [, refusal] = await Promise.race([
    once(socket, 'open'),
    once(socket, 'unexpected-response'),
  ]);
  if (refusal) return { status: refusal.statusCode, ...JSON.parse(await text(refusal)) };
  /** Calls back with the id of each stream that Rollcall asks for. */
  const onOpen = (answer) =>
    socket.on('message', (got) => got[0] === OPEN && answer(got.readUInt32BE(1)));
  return { status: 101, socket, closed, onOpen };
}
