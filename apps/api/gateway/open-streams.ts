import type { ServerResponse } from 'node:http';
import { RollcallError } from '#contract';
import type { Principal } from '#registry/access';
import { repeat, type Repeating } from '#runtime';
import type { ApiContext } from '../context.ts';

const REVIEW_MS = 2000;
const REVIEW_AFTER_CHANGE_MS = 200;

/** Rejects with a RollcallError if the caller, as it is now, may no longer have the stream. */
export type Check = (caller: Promise<Principal>) => Promise<unknown>;

interface OrgStreams {
  checks: Map<ServerResponse, Check>;
  review: Repeating;
  /** The position of the org's log when a review was last requested. */
  position: number | undefined;
}

/**
 * Tracks the gateway's open requests, and closes those that are no longer authorized. Each org's
 * are counted and reviewed separately.
 */
export class OpenStreams {
  readonly #context: Pick<ApiContext, 'registry' | 'recheck'>;
  readonly #orgs = new Map<string, OrgStreams>();

  constructor(context: Pick<ApiContext, 'registry' | 'recheck' | 'stopping'>) {
    this.#context = context;
    context.registry.tail.onMove(() => this.#wakeChanged());
    context.stopping.addEventListener('abort', () => this.#stop());
  }

  /**
   * Keeps a stream under review until it closes.
   * @throws `rate_limited` if the org has as many as it may
   */
  add(org: string, response: ServerResponse, check: Check): void {
    const { checks } = this.#orgs.get(org) ?? this.#start(org);
    const limit = this.#context.registry.settings.maxGatewayStreams;
    if (checks.size >= limit) {
      throw new RollcallError(
        'rate_limited',
        `This org has ${limit} gateway requests open on this replica. ` +
          'Close some watches, or ask the operator to raise ROLLCALL_MAX_GATEWAY_STREAMS.',
      );
    }
    checks.set(response, check);
    response.on('close', () => checks.delete(response));
  }

  #start(org: string): OrgStreams {
    const { log, tail } = this.#context.registry;
    const streams: OrgStreams = {
      checks: new Map(),
      review: repeat('review streams', REVIEW_MS, log, () => this.#review(org, streams), {
        immediately: false,
      }),
      position: tail.positions.get(org),
    };
    this.#orgs.set(org, streams);
    return streams;
  }

  #wakeChanged(): void {
    const { positions } = this.#context.registry.tail;
    for (const [org, streams] of this.#orgs) {
      if (streams.position === positions.get(org)) continue;
      streams.position = positions.get(org);
      streams.review.hurry(REVIEW_AFTER_CHANGE_MS);
    }
  }

  async #review(org: string, { checks, review }: OrgStreams): Promise<void> {
    if (checks.size === 0) {
      this.#orgs.delete(org);
      return void review.stop();
    }
    const { registry, recheck } = this.#context;
    // A controller has hundreds of watches under one token, which is checked once.
    const callers = new Map<string | undefined, Promise<Principal>>();
    await Promise.all(
      [...checks].map(async ([response, check]) => {
        const { req: request } = response;
        const caller =
          callers.get(request.headers.authorization) ?? recheck(request, { isOpenStream: true });
        callers.set(request.headers.authorization, caller);
        await check(caller).catch((error: unknown) => {
          // While the database is down nothing can be revoked either, so streams stay open.
          if (!(error instanceof RollcallError)) registry.reportError('review streams', error);
          else if (error.code !== 'unavailable') response.destroy();
        });
      }),
    );
  }

  #stop(): void {
    for (const { checks, review } of this.#orgs.values()) {
      void review.stop();
      for (const response of checks.keys()) if (response.headersSent) response.destroy();
    }
  }
}
