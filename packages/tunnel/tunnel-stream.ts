import { Duplex } from 'node:stream';
import { Frame, FRAME_COST, type FrameType, MAX_PAYLOAD_BYTES, WINDOW_BYTES } from './frames.ts';

/** What a stream needs of its tunnel. */
export interface Carrier {
  /** `sent` is called once the frame has left this process. */
  send(type: FrameType, id: number, payload?: Buffer[], sent?: () => void): void;
  forget(id: number): void;
}

/** One connection inside a tunnel. It behaves as a TCP socket does, with a window of its own. */
export class TunnelStream extends Duplex {
  readonly #carrier: Carrier;
  readonly #id: number;
  /** How much this end may still send. */
  #credit = WINDOW_BYTES;
  /** How much has arrived and has not been given back as credit. */
  #owed = 0;
  /** A write that waits for credit. */
  #blocked: (() => void) | undefined;
  #endReceived = false;
  /** Whether either end has sent Reset, after which nothing is sent. */
  #reset = false;

  constructor(carrier: Carrier, id: number) {
    super({ highWaterMark: MAX_PAYLOAD_BYTES });
    this.#carrier = carrier;
    this.#id = id;
    // An error while the stream passes from one owner to the next must not end the process.
    this.on('error', ignore);
  }

  /** Tells the end that asked for the stream how far it has come. */
  report(step: 'Dialling' | 'Ready'): void {
    this.#send(Frame[step]);
  }

  /** Destroys the stream, and tells the other end why. */
  fail(cause: string): void {
    this.#send(Frame.Reset, [Buffer.from(cause)]);
    this.#reset = true;
    this.destroy();
  }

  /** Returns false if the other end has broken the protocol. */
  receiveData(payload: Buffer): boolean {
    this.#owed += payload.length + FRAME_COST;
    if (this.#owed > WINDOW_BYTES || this.#endReceived || payload.length === 0) return false;
    // A small slice would keep all that arrived with it in memory.
    const isSlice = payload.buffer.byteLength > 2 * payload.length;
    if (this.push(isSlice ? Buffer.from(payload) : payload)) this._read();
    return true;
  }

  receiveCredit(bytes: number): void {
    this.#credit += bytes;
    this.#unblock();
  }

  receiveEnd(): void {
    this.#endReceived = true;
    this.push(null);
  }

  /** What arrived before an End is complete, so it can still be read. */
  receiveReset(error: Error): void {
    this.#reset = true;
    this.#carrier.forget(this.#id);
    if (!this.#endReceived || this.readableEnded) return void this.destroy(error);
    this.once('end', () => this.destroy());
    this.#unblock();
  }

  override _read(): void {
    if (this.#owed < WINDOW_BYTES / 4) return;
    const credit = Buffer.alloc(4);
    credit.writeUInt32BE(this.#owed);
    this.#owed = 0;
    this.#send(Frame.Credit, [credit]);
  }

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    this.#sendAll(
      chunks.map(({ chunk }) => chunk).filter(({ length }) => length > 0),
      done,
    );
  }

  override _final(done: () => void): void {
    this.#send(Frame.End);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.#endReceived || !this.writableFinished) this.#send(Frame.Reset);
    this.#reset = true;
    this.#carrier.forget(this.#id);
    done(error);
  }

  /** One frame at a time, so that streams take turns on a slow link. */
  #sendAll(unsent: Buffer[], done: () => void): void {
    if (unsent.length === 0 || this.#reset) return done();
    const sendRest = (): void => this.#sendAll(unsent, done);
    const payload = takeBytes(unsent, Math.min(MAX_PAYLOAD_BYTES, this.#credit - FRAME_COST));
    if (payload.length === 0) {
      this.#blocked = sendRest;
      return;
    }
    this.#credit -= payload.reduce((cost, { length }) => cost + length, FRAME_COST);
    this.#send(Frame.Data, payload, sendRest);
  }

  #unblock(): void {
    const write = this.#blocked;
    this.#blocked = undefined;
    write?.();
  }

  #send(type: FrameType, payload?: Buffer[], sent?: () => void): void {
    if (!this.#reset) this.#carrier.send(type, this.#id, payload, sent);
  }
}

/** Removes up to `size` bytes from the front of a list, without copying them. */
function takeBytes(buffers: Buffer[], size: number): Buffer[] {
  const taken: Buffer[] = [];
  for (let next; size > 0 && (next = buffers.shift()); size -= next.length) {
    if (next.length > size) buffers.unshift(next.subarray(size));
    taken.push(next.subarray(0, size));
  }
  return taken;
}

function ignore(): void {}
