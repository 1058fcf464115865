import type { ServerResponse } from 'node:http';
import { RollcallError } from '#contract';

const STALLED_READER_MS = 30_000;
/** Long replies are written in slices of this size. A reader that takes one has made progress. */
const SLICE_BYTES = 256 * 1024;
/**
 * The bytes that may wait on a socket without counting against the org, which keeps a live event
 * cheap.
 */
const UNCOUNTED_BYTES = 16 * 1024;

const LIMITS = { streams: 5000, unsentBytes: 256 * 2 ** 20 };

/** What one org's replies hold in this process. */
interface Usage {
  streams: number;
  unsentBytes: number;
  /** The bytes that each reader is yet to take. The one longest without progress comes first. */
  waiting: Map<ServerResponse, number>;
}

/** A watch or an export. */
export interface Stream {
  /** Resolves when there is room for more, and rejects if the reader has left or was dropped. */
  send: (text: string) => Promise<void>;
  /** Sends a keep-alive or the like, unless the reader is behind. */
  offer: (text: string) => void;
}

/** Resolves once the socket has taken the bytes, or has closed. */
function flush(response: ServerResponse, bytes: Buffer): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => response.destroy(), STALLED_READER_MS);
    function settle(): void {
      clearTimeout(timer);
      response.off('close', settle);
      resolve();
    }
    response.on('close', settle).write(bytes, settle);
  });
}

function checkOpen(response: ServerResponse): void {
  if (response.destroyed) throw new Error('The reader has left.');
}

function release(usage: Usage, response: ServerResponse): void {
  usage.unsentBytes -= usage.waiting.get(response) ?? 0;
  usage.waiting.delete(response);
}

/** Writes replies that may be long, and bounds what each org's readers make this process hold. */
export class Replies {
  readonly #limits: typeof LIMITS;
  readonly #orgs = new Map<string, Usage>();

  constructor(limits = LIMITS) {
    this.#limits = limits;
  }

  /**
   * Counts a stream against its org until the response closes.
   * @throws RollcallError `rate_limited` if the org has too many
   */
  open(org: string, response: ServerResponse): Stream {
    const usage = this.#usageOf(org);
    checkOpen(response);
    if (usage.streams >= this.#limits.streams) {
      throw new RollcallError(
        'rate_limited',
        `An org may have ${this.#limits.streams} watches and exports open on each replica. Close some, or add a replica.`,
      );
    }
    usage.streams += 1;
    response.once('close', () => (usage.streams -= 1));
    return {
      send: async (text) => {
        checkOpen(response);
        if (response.writableLength + text.length <= UNCOUNTED_BYTES) response.write(text);
        else return this.#write(usage, response, Buffer.from(text));
      },
      offer(text) {
        const behind = usage.waiting.has(response) || response.writableLength > UNCOUNTED_BYTES;
        if (!behind) response.write(text);
      },
    };
  }

  /** Sends a whole reply. It is JSON unless a type is given. */
  async send(
    org: string,
    response: ServerResponse,
    text: string,
    type = 'application/json; charset=utf-8',
  ): Promise<void> {
    response.setHeader('Content-Type', type);
    if (text.length <= UNCOUNTED_BYTES) return void response.end(text);
    const bytes = Buffer.from(text);
    response.setHeader('Content-Length', bytes.length);
    // Not awaited, so that the text can be collected while the reader takes its bytes.
    return this.#write(this.#usageOf(org), response, bytes).then(() => void response.end());
  }

  #usageOf(org: string): Usage {
    const usage: Usage = this.#orgs.get(org) ?? { streams: 0, unsentBytes: 0, waiting: new Map() };
    this.#orgs.set(org, usage);
    return usage;
  }

  async #write(usage: Usage, response: ServerResponse, bytes: Buffer): Promise<void> {
    for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
      checkOpen(response);
      this.#makeRoom(usage, bytes.length);
      usage.waiting.set(response, bytes.length);
      usage.unsentBytes += bytes.length;
      await flush(response, bytes.subarray(start, start + SLICE_BYTES));
      release(usage, response);
    }
    checkOpen(response);
  }

  /** Drops the readers that have taken nothing for longest. A watcher resumes, and misses nothing. */
  #makeRoom(usage: Usage, bytes: number): void {
    for (const reader of usage.waiting.keys()) {
      if (usage.unsentBytes + bytes <= this.#limits.unsentBytes) return;
      release(usage, reader);
      reader.destroy();
    }
  }
}
