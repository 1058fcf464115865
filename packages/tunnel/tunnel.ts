import { once } from 'node:events';
import type { Writable } from 'node:stream';
import type { WebSocket } from 'ws';
import { encodeFrame, Frame, type FrameType, HEADER_BYTES } from './frames.ts';
import { type Carrier, TunnelStream } from './tunnel-stream.ts';

/** Time is counted in ticks, so that a process that stood still does not blame the other end. */
const TICK_MS = 2500;
const HEARTBEAT_AFTER_TICKS = 3;
const DEAD_AFTER_TICKS = 8;
/** An end that has read none of this much is not going to. */
const MAX_UNSENT_BYTES = 64 * 2 ** 20;
const CLOSING_MS = 1000;
const LAST_ID = 2 ** 32 - 1;

const GOING_AWAY = 1001;
const PROTOCOL_ERROR = 1002;

export interface TunnelOptions {
  /** Takes each stream that the other end asks for. Without it, the other end may ask for none. */
  accept?: (stream: TunnelStream, target: string) => void;
  /** The error for a stream that the other end has reset with a cause. */
  errorOf?: (cause: string) => Error;
  /** Past this many messages a second, the other end is read more slowly. */
  messagesPerSecond?: number;
  /** The WebSocket's connection. If given, the frames of one turn of the event loop share a write. */
  batchOn?: Writable;
}

export interface OpenOptions {
  target?: string;
  signal?: AbortSignal;
  /** Called when the agent has heard the request. */
  onDialling?: () => void;
}

/** The other end has reset a stream and given no cause, or its tunnel has closed. */
export class StreamReset extends Error {
  override readonly name = 'StreamReset';
  readonly code = 'ECONNRESET';
}

/**
 * Many streams over one WebSocket. One end opens them and the other accepts them. Each end sends
 * heartbeats, and closes the tunnel after 20 s of silence.
 */
export class Tunnel implements Carrier {
  /** Resolves to the cause once the tunnel has closed. Where the other end gave it, it is untrusted. */
  readonly closed: Promise<string>;
  readonly #socket: WebSocket;
  readonly #options: TunnelOptions;
  readonly #streams = new Map<number, TunnelStream>();
  readonly #ticker = setInterval(() => this.#tick(), TICK_MS);
  #onClosed: ((cause: string) => void) | undefined;
  #lastId = 0;
  #ticksSinceSent = 0;
  #ticksSinceHeard = 0;
  #messagesInTick = 0;

  constructor(socket: WebSocket, options: TunnelOptions) {
    this.#socket = socket;
    this.#options = options;
    this.closed = new Promise((resolve) => (this.#onClosed = resolve));
    socket
      .on('message', (frame: Buffer, isBinary) => {
        this.#count();
        if (this.isOpen && !(isBinary && this.#receive(frame)))
          this.close('A frame broke the tunnel protocol', PROTOCOL_ERROR);
      })
      .on('ping', () => this.#count())
      .on('pong', () => this.#count())
      .on('error', (error) => this.close(error.message, PROTOCOL_ERROR))
      .on('close', (code, reason) =>
        this.#end(String(reason) || `The connection was cut (${code})`),
      )
      .resume();
  }

  get isOpen(): boolean {
    return this.#onClosed !== undefined;
  }

  get streamCount(): number {
    return this.#streams.size;
  }

  /**
   * Resolves to a stream once the other end has connected it.
   * @throws the signal's reason, the error of the other end's cause, or StreamReset
   */
  async open({ target = '', signal, onDialling }: OpenOptions = {}): Promise<TunnelStream> {
    signal?.throwIfAborted();
    if (this.#lastId === LAST_ID) this.close('The tunnel has used all its stream ids');
    if (!this.isOpen) throw new StreamReset('The tunnel has closed');
    const stream = this.#add(++this.#lastId);
    const abort = (): void => void stream.destroy(signal?.reason as Error);
    signal?.addEventListener('abort', abort);
    if (onDialling) stream.once('dialling', onDialling);
    this.send(Frame.Open, this.#lastId, [Buffer.from(target)]);
    try {
      await once(stream, 'ready');
      return stream;
    } finally {
      signal?.removeEventListener('abort', abort);
      stream.removeAllListeners('dialling');
    }
  }

  /** Resets every stream, and tells the other end the cause, of which 123 bytes fit. */
  close(cause: string, code = GOING_AWAY): void {
    if (!this.isOpen) return;
    this.#end(cause);
    this.#socket.close(code, Buffer.from(cause).subarray(0, 123));
    setTimeout(() => this.#socket.terminate(), CLOSING_MS).unref();
  }

  send(type: FrameType, id: number, payload?: Buffer[], sent?: () => void): void {
    if (!this.isOpen) return;
    this.#ticksSinceSent = 0;
    const { batchOn } = this.#options;
    if (batchOn?.writableCorked === 0) {
      batchOn.cork();
      setImmediate(() => batchOn.uncork());
    }
    this.#socket.send(encodeFrame(type, id, payload), sent);
  }

  forget(id: number): void {
    this.#streams.delete(id);
  }

  #add(id: number): TunnelStream {
    const stream = new TunnelStream(this, id);
    this.#streams.set(id, stream);
    return stream;
  }

  /** Returns false if the frame breaks the protocol. One for a stream that is gone is dropped. */
  #receive(frame: Buffer): boolean {
    if (frame.length < HEADER_BYTES) return false;
    const { accept, errorOf } = this.#options;
    const id = frame.readUInt32BE(1);
    const payload = frame.subarray(HEADER_BYTES);
    const stream = this.#streams.get(id);
    switch (frame[0]) {
      case Frame.Heartbeat:
        return true;
      case Frame.Open:
        if (!accept || stream) return false;
        accept(this.#add(id), String(payload));
        return true;
      case Frame.Dialling:
        stream?.emit('dialling');
        return true;
      case Frame.Ready:
        stream?.emit('ready');
        return true;
      case Frame.Data:
        return stream?.receiveData(payload) ?? true;
      case Frame.Credit:
        if (payload.length !== 4) return false;
        stream?.receiveCredit(payload.readUInt32BE());
        return true;
      case Frame.End:
        stream?.receiveEnd();
        return true;
      case Frame.Reset:
        stream?.receiveReset(
          payload.length > 0 && errorOf
            ? errorOf(String(payload))
            : new StreamReset('The stream was reset'),
        );
        return true;
      default:
        return false;
    }
  }

  #count(): void {
    const { messagesPerSecond = Infinity } = this.#options;
    this.#ticksSinceHeard = 0;
    if (++this.#messagesInTick > (messagesPerSecond * TICK_MS) / 1000) this.#socket.pause();
  }

  #tick(): void {
    this.#messagesInTick = 0;
    if (this.#socket.isPaused) this.#socket.resume();
    if (++this.#ticksSinceHeard > DEAD_AFTER_TICKS)
      this.close(`Nothing arrived for ${(DEAD_AFTER_TICKS * TICK_MS) / 1000} s`);
    else if (this.#socket.bufferedAmount > MAX_UNSENT_BYTES) this.close('Too much went unread');
    else if (++this.#ticksSinceSent >= HEARTBEAT_AFTER_TICKS) this.send(Frame.Heartbeat, 0);
  }

  #end(cause: string): void {
    const onClosed = this.#onClosed;
    this.#onClosed = undefined;
    clearInterval(this.#ticker);
    for (const stream of this.#streams.values())
      stream.destroy(new StreamReset('The tunnel has closed'));
    onClosed?.(cause);
  }
}
