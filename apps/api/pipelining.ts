import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** By connection, the replies that wait behind an earlier one. */
const waitingOn = new WeakMap<Socket, Set<ServerResponse>>();

function waitingList(socket: Socket): Set<ServerResponse> {
  const waiting = new Set<ServerResponse>();
  waitingOn.set(socket, waiting);
  socket.once('close', () => {
    for (const response of waiting) if (!response.closed) response.destroy().emit('close');
  });
  return waiting;
}

/**
 * Closes a reply to a pipelined request if its connection ends before its turn. Node does not, so a
 * watch would run, and count against its org, until the process ends.
 */
export function closeWithConnection(response: ServerResponse): void {
  if (response.socket) return;
  const { socket } = response.req;
  const waiting = waitingOn.get(socket) ?? waitingList(socket);
  waiting.add(response);
  response.once('socket', () => waiting.delete(response));
}
