import { type Absence, type Failure, FailureError } from '#kube';
import type { Logger } from '#runtime';
import { StreamReset, type Tunnel, type TunnelStream } from '#tunnel';
import type { Vault } from '../secrets/vault.ts';
import { HeldTunnels } from './held-tunnels.ts';
import { hopTarget, openHop } from './hop.ts';
import { findRoutes, type Route, type Routes } from './tunnel-rows.ts';

/** When an agent has given no connection for this long, the next one is asked too. */
const NEXT_AGENT_MS = 300;
const HOP_RETRY_MS = 1000;

const ABSENCES: Record<Absence, string> = {
  gone: 'No agent of this cluster is connected.',
  silent: "The cluster's agent does not answer.",
  dropped:
    "The cluster's agent has not come back since a replica of Rollcall stopped or was overloaded.",
  unreachable: 'No API replica that takes agents can be reached. Check ROLLCALL_PEER_URL.',
};

const absent = (absence: Absence): Failure => ({
  reason: 'AgentDisconnected',
  message: ABSENCES[absence],
  absence,
});

export const NOT_JOINED = {
  reason: 'AgentNotJoined',
  message: 'No agent has connected yet. Apply its manifest in the cluster.',
} as const satisfies Failure;

/** How far one agent's dial came: its cause, `dialling` if it is still at it, or why it is absent. */
type Progress = Failure | 'dialling' | Absence;

/** What the API server did says most. After that, doubt counts against Rollcall. */
function explain(progress: Progress[], { dropped, accepting }: Routes, late?: Failure): Failure {
  const reported = progress.find((one) => typeof one === 'object');
  if (reported) return reported;
  if (late && (progress.includes('dialling') || late.reason === 'LocalFault')) return late;
  if (!accepting || progress.includes('unreachable')) return absent('unreachable');
  if (dropped) return absent('dropped');
  return absent(progress.includes('silent') ? 'silent' : 'gone');
}

const lateFailureOf = ({ reason }: AbortSignal): Failure | undefined =>
  reason instanceof FailureError ? reason.failure : undefined;

/** Opens connections through a cluster's agents, on whichever replicas hold them. */
export class Agents {
  /** The tunnels that end in this process. Only the api role has any. */
  readonly held: HeldTunnels;
  readonly #vault: Vault;
  readonly #log: Logger;
  readonly #hops = new Map<string, Promise<Tunnel>>();

  constructor(vault: Vault, log: Logger) {
    this.held = new HeldTunnels(vault.db, log);
    this.#vault = vault;
    this.#log = log;
  }

  /** Takes the first connection that any agent gives. It asks the nearest and newest first. */
  dial(uid: string, signal: AbortSignal): Promise<TunnelStream> {
    const done = new AbortController();
    const progress: Progress[] = [];
    let found: Routes = { joined: true, routes: [], dropped: false, accepting: false };
    let running = 0;
    let timer: NodeJS.Timeout | undefined;

    return new Promise<TunnelStream>((resolve, reject) => {
      const giveUp = (): void =>
        reject(new FailureError(explain(progress, found, lateFailureOf(signal))));
      const askNext = (): void => {
        clearTimeout(timer);
        if (done.signal.aborted) return;
        const index = progress.length;
        const route = found.routes[index];
        if (!route) return running === 0 ? giveUp() : undefined;
        running += 1;
        timer = setTimeout(askNext, NEXT_AGENT_MS);
        void this.#ask(uid, route, done.signal, (step) => (progress[index] = step)).then(
          (stream) => {
            running -= 1;
            if (!stream) return askNext();
            if (done.signal.aborted) stream.destroy();
            done.abort(ENDED);
            resolve(stream);
          },
        );
      };
      signal.addEventListener('abort', giveUp);
      findRoutes(this.#vault.db, uid).then((routes) => {
        if (!routes?.joined) return reject(new FailureError(NOT_JOINED));
        found = { ...routes, routes: this.#choose(routes.routes) };
        askNext();
      }, giveUp);
    }).finally(() => {
      clearTimeout(timer);
      done.abort(ENDED);
    });
  }

  /** An agent that does not know its cluster may be in another, so it never speaks over one that does. */
  #choose(routes: Route[]): Route[] {
    const identified = routes.filter((route) => route.identified);
    const isHere = ({ replica }: Route): number => Number(replica === this.held.replica);
    return (identified.length > 0 ? identified : routes).toSorted((a, b) => isHere(b) - isHere(a));
  }

  /** Asks one agent for a connection, and reports how far that comes. */
  async #ask(
    uid: string,
    route: Route,
    signal: AbortSignal,
    report: (progress: Progress) => void,
  ): Promise<TunnelStream | undefined> {
    const isHere = route.replica === this.held.replica;
    report(isHere ? 'gone' : 'unreachable');
    const tunnel = isHere
      ? this.held.find(uid, route.number)
      : await this.#hopTo(route).catch(() => undefined);
    if (!tunnel) return undefined;
    report('silent');
    try {
      const target = isHere ? '' : hopTarget(uid, route);
      return await tunnel.open({ target, signal, onDialling: () => report('dialling') });
    } catch (error) {
      if (error instanceof FailureError) report(error.failure);
      else if (error instanceof StreamReset)
        report(isHere || tunnel.isOpen ? 'gone' : 'unreachable');
      return undefined;
    }
  }

  /** One hop to each replica carries all streams. One that failed is not tried again at once. */
  #hopTo(route: Route): Promise<Tunnel> {
    const { replica, url } = route;
    const known = this.#hops.get(replica);
    if (known) return known;
    const hop = openHop(this.#vault, route);
    const forget = (): boolean => this.#hops.delete(replica);
    this.#hops.set(replica, hop);
    hop.then(
      (tunnel) => tunnel.closed.then(forget),
      (error: unknown) => {
        const cause = error instanceof Error ? error.message : '';
        this.#log.warn({ url, cause }, 'cannot reach the API replica that holds an agent');
        setTimeout(forget, HOP_RETRY_MS).unref();
      },
    );
    return hop;
  }
}

const ENDED = new Error('The dial has ended');

export interface WithAgents {
  readonly agents: Agents;
}
