// Version 1 of the tunnel's wire format. Agents in the field speak it, so it must never change.
// Each binary WebSocket message is one frame: its type in one byte, a stream's id in four, a payload.

export const Frame = {
  /** Sent when there is nothing else to send. Its id is 0. */
  Heartbeat: 0,
  /** Asks for a stream. The payload names its target, and is empty towards an agent. */
  Open: 1,
  /** The agent has heard the Open, and is dialling. */
  Dialling: 2,
  /** The stream is connected. */
  Ready: 3,
  Data: 4,
  /** The payload's four bytes say how much more the other end may send. */
  Credit: 5,
  /** No more Data follows in this direction. */
  End: 6,
  /** The stream is gone in both directions. The payload may give the cause. */
  Reset: 7,
} as const;
export type FrameType = (typeof Frame)[keyof typeof Frame];

export const HEADER_BYTES = 5;
export const MAX_PAYLOAD_BYTES = 64 * 1024;
export const MAX_FRAME_BYTES = HEADER_BYTES + MAX_PAYLOAD_BYTES;

/** The credit that each direction of a stream starts with. It is all that a stalled reader holds. */
export const WINDOW_BYTES = 512 * 1024;
/** What a Data frame costs beside its payload, so that a window holds few frames however small. */
export const FRAME_COST = 512;

export function encodeFrame(type: FrameType, id: number, payload: Buffer[] = []): Buffer {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt8(type, 0);
  header.writeUInt32BE(id, 1);
  return Buffer.concat([header, ...payload]);
}
