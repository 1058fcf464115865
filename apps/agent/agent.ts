import { setTimeout as sleep } from 'node:timers/promises';
import { printable } from '#kube/core';
import { type AgentHello, Tunnel } from '#tunnel';
import { ApiServer, type CredentialSource } from './api-server.ts';
import { connectToRollcall, explainFailure } from './connect.ts';
import { explainIdentityError, readIdentity } from './identity.ts';
import type { Log } from './log.ts';
import { relayStream } from './relay.ts';
import { readSettings } from './settings.ts';

const FIRST_RETRY_MS = 1000;
/** Well within the time that Rollcall waits for an agent before it alerts. */
const LONGEST_RETRY_MS = 10_000;
const IDENTITY_RETRY_MS = 2000;
/** A cause that stays the same is logged this often. */
const REPEAT_MS = 60_000;

export interface AgentOptions {
  env: NodeJS.ProcessEnv;
  version: string;
  credential: CredentialSource;
  log: Log;
}

/** Full jitter, so that a fleet that lost Rollcall together does not return together. */
export const retryDelayMs = (failures: number): number =>
  Math.random() * Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures);

/** Keeps one tunnel to Rollcall open, for ever. */
class Agent {
  readonly #options: AgentOptions;
  readonly #api: ApiServer;
  /** The last cause of each warning, and when it was logged. */
  readonly #warned = new Map<string, { cause: string; at: number }>();
  #token: string;
  #tunnel: Tunnel | undefined;
  #stopped = false;

  constructor(options: AgentOptions, api: ApiServer, token: string) {
    this.#options = options;
    this.#api = api;
    this.#token = token;
  }

  async run(): Promise<void> {
    for (let failures = 0; !this.#stopped; failures += 1) {
      try {
        if ((await this.#serve()) > LONGEST_RETRY_MS) failures = 0;
      } catch (error) {
        this.#warn('cannot connect to Rollcall; retrying', explainFailure(error, this.#token));
      }
      await sleep(retryDelayMs(failures));
    }
  }

  stop(): void {
    this.#stopped = true;
    this.#tunnel?.close('The agent is stopping');
  }

  /** Opens a tunnel, and resolves when it closes to how many milliseconds it lasted. */
  async #serve(): Promise<number> {
    const { env, version, log } = this.#options;
    const settings = await readSettings(env);
    this.#token = settings.token;
    const identity = await this.#identity();
    const identify =
      identity === undefined ? (): Promise<void> => this.#identify(tunnel) : undefined;
    const tunnel: Tunnel = new Tunnel(await connectToRollcall(settings, { version, identity }), {
      accept: (stream) => void relayStream(this.#api, stream, identify),
    });
    const opened = performance.now();
    this.#tunnel = tunnel;
    this.#warned.clear();
    log('info', 'connected', { url: settings.url.origin, version, identity });
    if (this.#stopped) this.stop();
    if (identify) void this.#keepIdentifying(tunnel);
    log('info', 'disconnected', { cause: printable(await tunnel.closed, 200) });
    return performance.now() - opened;
  }

  async #identity(): Promise<AgentHello['identity']> {
    try {
      return await readIdentity(this.#api);
    } catch (error) {
      this.#warn('cannot read from the API server', explainIdentityError(this.#api, error));
      return undefined;
    }
  }

  async #identify(tunnel: Tunnel): Promise<void> {
    if (tunnel.isOpen && (await this.#identity()) !== undefined)
      tunnel.close('The agent has learned which cluster it is in, and connects again');
  }

  async #keepIdentifying(tunnel: Tunnel): Promise<void> {
    while (tunnel.isOpen) {
      await sleep(IDENTITY_RETRY_MS);
      await this.#identify(tunnel);
    }
  }

  #warn(message: string, cause: string): void {
    const last = this.#warned.get(message);
    if (last?.cause === cause && performance.now() - last.at < REPEAT_MS) return;
    this.#warned.set(message, { cause, at: performance.now() });
    this.#options.log('warn', message, { cause });
  }
}

/**
 * Starts an agent, which retries until it is stopped.
 * @throws if its settings or its credential cannot be read, which waiting would not cure
 */
export async function startAgent(options: AgentOptions): Promise<{ stop(): void }> {
  const { env, credential, log } = options;
  const { token } = await readSettings(env);
  const agent = new Agent(options, new ApiServer(await credential.read(), credential, log), token);
  void agent.run();
  return agent;
}
